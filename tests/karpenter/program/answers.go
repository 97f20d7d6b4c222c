package main

import (
	"math"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

const typesShown = 5

type outcome struct {
	NodeClaims []nodeClaim       `json:"nodeClaims"`
	Unplaced   map[string]string `json:"unplaced"`
	Steps      []step            `json:"steps,omitempty"`
	Error      string            `json:"error,omitempty"`
	// Their errors.
	FailedLaunches []string `json:"failedLaunches,omitempty"`
	// Those of Karpenter's pools that are there in the end.
	Nodes      []node  `json:"nodes"`
	HourlyCost float64 `json:"hourlyCost"`
	// Of the first pass alone. A running Karpenter has the objects and the instance types at hand.
	Seconds float64 `json:"seconds"`
	// Of all turns of the disruption controller, without the rebuilding of its state between them.
	DisruptionSeconds float64 `json:"disruptionSeconds"`
}

type node struct {
	Name         string   `json:"name"`
	Pool         string   `json:"pool"`
	InstanceType string   `json:"instanceType"`
	Zone         string   `json:"zone"`
	CapacityType string   `json:"capacityType"`
	Price        float64  `json:"price"`
	Pods         []string `json:"pods"`
	// Karpenter's events on it and on its pool, in the last turn.
	Reasons []string `json:"reasons,omitempty"`
}

type nodeClaim struct {
	node
	Requests      corev1.ResourceList `json:"requests"`
	InstanceTypes []string            `json:"instanceTypes"`
}

type step struct {
	Reason   string   `json:"reason"`
	Method   string   `json:"method,omitempty"`
	Removed  []string `json:"removed"`
	Launched []string `json:"launched,omitempty"`
}

func (c *cluster) outcome(work func()) outcome {
	for _, pool := range all[*v1.NodePool](c.store) {
		value(c.provider.GetInstanceTypes(c.ctx, pool))
	}
	c.result = outcome{NodeClaims: []nodeClaim{}, Nodes: []node{}}
	work()
	for _, claim := range all[*v1.NodeClaim](c.store) {
		stays := named[*corev1.Node](c.store, claim.Status.NodeName)
		if stays == nil {
			continue
		}
		described := c.describe(stays)
		described.Reasons = c.said(stays)
		if pool := named[*v1.NodePool](c.store, described.Pool); pool != nil {
			described.Reasons = append(described.Reasons, c.said(pool)...)
		}
		c.result.Nodes = append(c.result.Nodes, described)
		c.result.HourlyCost += described.Price
	}
	c.result.HourlyCost = math.Round(c.result.HourlyCost*1e6) / 1e6
	return c.result
}

func (c *cluster) describe(n *corev1.Node) node {
	described := node{
		Name: n.Name, Pool: n.Labels[v1.NodePoolLabelKey], InstanceType: n.Labels[corev1.LabelInstanceTypeStable],
		Zone: n.Labels[corev1.LabelTopologyZone], CapacityType: n.Labels[v1.CapacityTypeLabelKey],
		Pods: lo.FilterMap(sorted[*corev1.Pod](c.onNode[n.Name]), func(pod *corev1.Pod, _ int) (string, bool) {
			return keyOf(pod), podutils.IsReschedulable(pod)
		}),
	}
	zone := lo.Ternary(described.CapacityType == v1.CapacityTypeSpot, described.Zone, "")
	described.Price, _ = c.cloud.SpotPrice(ec2types.InstanceType(described.InstanceType), zone)
	return described
}

type instanceType struct {
	Labels      map[string][]string `json:"labels"`
	Capacity    corev1.ResourceList `json:"capacity"`
	Allocatable corev1.ResourceList `json:"allocatable"`
}

// instanceTypes is by node class, and then by name.
func (c *cluster) instanceTypes() map[string]map[string]instanceType {
	found := map[string]map[string]instanceType{}
	for _, class := range all[*awsv1.EC2NodeClass](c.store) {
		found[class.Name] = map[string]instanceType{}
		for _, each := range value(c.cloud.types.List(c.ctx, class)) {
			labels := map[string][]string{}
			for key, requirement := range each.Requirements {
				if requirement.Len() > 0 {
					labels[key] = slices.Sorted(slices.Values(requirement.Values()))
				}
			}
			found[class.Name][each.Name] = instanceType{labels, each.Capacity, each.Allocatable()}
		}
	}
	return found
}
