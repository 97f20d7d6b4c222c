package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awscloud "github.com/aws/karpenter-provider-aws/pkg/cloudprovider"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instance"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocks "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/virtualpods"
)

// cluster is one run. Its clock stands still, and whatever Karpenter waits for has happened long ago.
type cluster struct {
	*store
	ctx      context.Context
	clock    *clocks.FakeClock
	cloud    *cloud
	fleet    *fleet
	provider cloudprovider.CloudProvider
	recorder *recorder
	result   outcome

	keepsDrained bool
}

type recorder struct {
	mutex  sync.Mutex
	events []events.Event
}

func (r *recorder) Publish(published ...events.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, published...)
}

func newCluster(ctx context.Context, cloud *cloud, now time.Time, objects []client.Object) *cluster {
	c := &cluster{store: newStore(), ctx: ctx, clock: clocks.NewFakeClock(now), cloud: cloud, recorder: &recorder{}}
	c.fleet = &fleet{instances: map[string]*instance.Instance{}}
	c.provider = awscloud.New(cloud.types, c.fleet, c.recorder, c.store, nil, nil, cloud.reservations, cloud.groups, nil, nil)
	c.keep(objects)
	for _, node := range all[*corev1.Node](c.store) {
		c.adopt(node)
	}
	return c
}

// apply takes a change, and then does what Kubernetes's controllers would.
func (c *cluster) apply(objects []client.Object) {
	c.keep(objects)
	c.scaleWorkloads()
	c.countForBudgets()
}

func (c *cluster) keep(objects []client.Object) {
	for _, given := range objects {
		object := given.DeepCopyObject().(client.Object)
		switch each := object.(type) {
		case *v1.NodePool:
			each.Annotations = lo.Assign(each.Annotations, map[string]string{
				v1.NodePoolHashAnnotationKey: each.Hash(), v1.NodePoolHashVersionAnnotationKey: v1.NodePoolHashVersion,
			})
			makeReady(each)
		case *awsv1.EC2NodeClass:
			c.resolve(each)
		case *corev1.Pod:
			object = c.admitted(each)
		}
		c.put(object)
	}
}

// makeReady leaves alone what a cluster has found to be false.
func makeReady(object status.Object) {
	for _, condition := range object.StatusConditions().List() {
		if condition.Type != status.ConditionReady && !condition.IsFalse() {
			object.StatusConditions().SetTrue(condition.Type)
		}
	}
}

// resolve gives a class the status that it lacks. Other selector terms find other images and groups.
func (c *cluster) resolve(class *awsv1.EC2NodeClass) {
	found := func(terms any) uint32 { return crc32.ChecksumIEEE(value(json.Marshal(terms))) }
	if earlier := named[*awsv1.EC2NodeClass](c.store, class.Name); earlier != nil && class.Status.Subnets == nil {
		class.Status.Subnets = earlier.Status.Subnets
	}
	if class.Status.Subnets == nil {
		class.Status.Subnets = lo.Map(c.cloud.Zones, func(z zone, _ int) awsv1.Subnet {
			return awsv1.Subnet{ID: "subnet-" + z.ID, Zone: z.Name, ZoneID: z.ID}
		})
	}
	if class.Status.AMIs == nil {
		class.Status.AMIs = []awsv1.AMI{{ID: fmt.Sprint("ami-", found(class.Spec.AMISelectorTerms))}}
	}
	if class.Status.SecurityGroups == nil {
		class.Status.SecurityGroups = []awsv1.SecurityGroup{{ID: fmt.Sprint("sg-", found(class.Spec.SecurityGroupSelectorTerms))}}
	}
	class.Annotations = lo.Assign(class.Annotations, map[string]string{
		awsv1.AnnotationEC2NodeClassHash: class.Hash(nil), awsv1.AnnotationEC2NodeClassHashVersion: awsv1.EC2NodeClassHashVersion,
	})
	makeReady(class)
}

// adopt gives one of Karpenter's Nodes the NodeClaim and the instance that it would have come from.
// A Node that has hashes of its own keeps them, and so is drifted.
func (c *cluster) adopt(node *corev1.Node) {
	pool := named[*v1.NodePool](c.store, node.Labels[v1.NodePoolLabelKey])
	if pool == nil || pool.Spec.Template.Spec.NodeClassRef == nil {
		return
	}
	class := named[*awsv1.EC2NodeClass](c.store, pool.Spec.Template.Spec.NodeClassRef.Name)
	if class == nil {
		must(fmt.Errorf("Node/%s: its node class is missing", node.Name))
	}
	zone := node.Labels[corev1.LabelTopologyZone]
	node.Spec.ProviderID = fmt.Sprintf("aws:///%s/i-%s", zone, node.Name)
	launched := c.fleet.run("i-"+node.Name, class, &cloudprovider.InstanceType{Name: node.Labels[corev1.LabelInstanceTypeStable]}, zone)

	claim := pool.Spec.Template.ToNodeClaim()
	claim.ObjectMeta = metav1.ObjectMeta{
		Name: node.Name, Labels: node.Labels, CreationTimestamp: node.CreationTimestamp,
		DeletionTimestamp: node.DeletionTimestamp, Annotations: lo.Assign(pool.Annotations, class.Annotations, node.Annotations),
	}
	claim.Status = v1.NodeClaimStatus{
		ProviderID: node.Spec.ProviderID, ImageID: launched.ImageID, Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
	}
	c.register(claim, node)
}

func (c *cluster) register(claim *v1.NodeClaim, node *corev1.Node) {
	if claim.CreationTimestamp.IsZero() {
		claim.CreationTimestamp = metav1.NewTime(c.clock.Now())
	}
	claim.Status.NodeName = node.Name
	claim.Status.LastPodEventTime = metav1.NewTime(c.clock.Now().AddDate(-1, 0, 0))
	claim.StatusConditions().SetTrue(v1.ConditionTypeLaunched)
	for label, condition := range map[string]string{
		v1.NodeRegisteredLabelKey: v1.ConditionTypeRegistered, v1.NodeInitializedLabelKey: v1.ConditionTypeInitialized,
	} {
		if node.Labels[label] == "true" {
			claim.StatusConditions().SetTrue(condition)
		}
	}
	c.put(claim)
	c.put(node)
}

// start builds Karpenter's state anew from the objects, as a restart of it would.
func (c *cluster) start() (*state.Cluster, *provisioning.Provisioner) {
	known := state.NewCluster(c.clock, c.store, c.provider)
	for _, claim := range all[*v1.NodeClaim](c.store) {
		known.UpdateNodeClaim(claim.DeepCopy())
	}
	for _, node := range all[*corev1.Node](c.store) {
		must(known.UpdateNode(c.ctx, node.DeepCopy()))
	}
	for _, pod := range all[*corev1.Pod](c.store) {
		must(client.IgnoreNotFound(known.UpdatePod(c.ctx, pod.DeepCopy())))
	}
	for _, set := range all[*appsv1.DaemonSet](c.store) {
		must(known.UpdateDaemonSet(c.ctx, set))
	}
	buffers := virtualpods.NewVirtualPodCache(c.store)
	return known, provisioning.NewProvisioner(c.store, c.recorder, c.provider, known, c.clock, nil, buffers)
}

// said gives the messages of the events on an object, each once.
func (c *cluster) said(object client.Object) (messages []string) {
	for _, event := range c.recorder.events {
		about, isObject := event.InvolvedObject.(client.Object)
		isOurs := isObject && kindOf(about) == kindOf(object) && keyOf(about) == keyOf(object)
		if isOurs && !slices.Contains(messages, event.Message) {
			messages = append(messages, event.Message)
		}
	}
	return messages
}
