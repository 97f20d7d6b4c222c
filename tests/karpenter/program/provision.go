package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
)

// A launch can fail with no cloud: Karpenter sometimes asks for the room of daemons that a type does not get.
// It deletes that claim and tries again, for ever if need be.
const mostFailedLaunches = 20

// provision runs passes until one places no pod.
func (c *cluster) provision() {
	for goesOn := true; goesOn; {
		hasFailed := false
		c.recorder.events = nil
		_, provisioner := c.start()
		start := time.Now()
		results, before := value(provisioner.Schedule(c.ctx)), len(c.onNode[""])
		c.result.Seconds = cmp.Or(c.result.Seconds, time.Since(start).Seconds())
		// It refuses a claim whose pool is over its limits, and gives that no name.
		names, _ := provisioner.CreateNodeClaims(c.ctx, results.NewNodeClaims)
		c.bindToExisting(results)
		for i, planned := range results.NewNodeClaims {
			if names[i] != "" && !c.launch(names[i], planned) {
				hasFailed = true
			}
		}
		goesOn = len(c.onNode[""]) < before || hasFailed && len(c.result.FailedLaunches) < mostFailedLaunches
	}
	c.result.Unplaced = map[string]string{}
	for _, pod := range sorted[*corev1.Pod](c.onNode[""]) {
		c.result.Unplaced[keyOf(pod)] = strings.Join(c.said(pod), " ")
	}
}

func (c *cluster) bindToExisting(results scheduling.Results) {
	for _, node := range results.ExistingNodes {
		for _, pod := range node.Pods {
			c.bind(pod, node.Node.Name)
		}
	}
}

// launch makes the Node that Karpenter believes in, and binds the pods where it planned them.
func (c *cluster) launch(name string, planned *scheduling.NodeClaim) (isLaunched bool) {
	claim := named[*v1.NodeClaim](c.store, name)
	created, err := c.provider.Create(c.ctx, claim)
	if cloudprovider.IsInsufficientCapacityError(err) {
		c.result.FailedLaunches = append(c.result.FailedLaunches, err.Error())
		c.remove(claim)
		return false
	}
	claim = lifecycle.PopulateNodeClaimDetails(claim, value(created, err))
	own := map[string]string{corev1.LabelHostname: name, v1.NodeRegisteredLabelKey: "true", v1.NodeInitializedLabelKey: "true"}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: lo.Assign(claim.Labels, own), Annotations: claim.Annotations},
		Spec:       corev1.NodeSpec{ProviderID: claim.Status.ProviderID, Taints: claim.Spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	c.register(claim, node)
	c.startDaemons(node)
	for _, pod := range planned.Pods {
		c.bind(pod, name)
	}
	cheapest := lo.Slice(planned.InstanceTypeOptions.OrderByPrice(planned.Requirements), 0, typesShown)
	c.result.NodeClaims = append(c.result.NodeClaims, nodeClaim{
		node:          c.describe(node),
		Requests:      claim.Spec.Resources.Requests,
		InstanceTypes: lo.Map(cheapest, func(each *cloudprovider.InstanceType, _ int) string { return each.Name }),
	})
	return true
}
