package main

// What Kubernetes's own controllers do, as far as Karpenter depends on it.

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// admitted has the defaults of an API server. If it has no node, the scheduler has given up on it.
func (c *cluster) admitted(pod *corev1.Pod) *corev1.Pod {
	withDefaults(&pod.Spec)
	isTried := len(pod.Spec.SchedulingGates) == 0 && cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
	if pod.Spec.NodeName == "" && podutils.IsActive(pod) && isTried {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}}
	}
	return pod
}

func withDefaults(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			each := &containers[i]
			each.Resources.Requests = lo.Assign(each.Resources.Limits, each.Resources.Requests)
			for j := range each.Ports {
				each.Ports[j].Protocol = cmp.Or(each.Ports[j].Protocol, corev1.ProtocolTCP)
			}
		}
	}
}

// bind with no node makes the pod Pending again, as its owner would by making another.
func (c *cluster) bind(pod *corev1.Pod, node string) {
	bound := c.objects["Pod"][keyOf(pod)].(*corev1.Pod).DeepCopy() // Karpenter's copy may have lost preferences
	bound.Spec.NodeName = node
	bound.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue},
	}}
	c.put(c.admitted(bound))
}

func (c *cluster) newPod(owner client.Object, kind, name string, template *corev1.PodTemplateSpec) *corev1.Pod {
	own := template.DeepCopy()
	own.Name, own.Namespace = name, owner.GetNamespace()
	own.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
	pod := c.admitted(&corev1.Pod{ObjectMeta: own.ObjectMeta, Spec: own.Spec})
	c.put(pod)
	return pod
}

func (c *cluster) selected(namespace string, selector *metav1.LabelSelector) []*corev1.Pod {
	matcher := value(metav1.LabelSelectorAsSelector(selector))
	return lo.FilterMapToSlice(c.objects["Pod"], func(_ string, object client.Object) (*corev1.Pod, bool) {
		pod := object.(*corev1.Pod)
		return pod, pod.Namespace == namespace && podutils.IsActive(pod) && matcher.Matches(labels.Set(pod.Labels))
	})
}

// scaleWorkloads makes the pods that are missing.
func (c *cluster) scaleWorkloads() {
	scale := func(owner client.Object, kind string, replicas *int32, template *corev1.PodTemplateSpec, selector *metav1.LabelSelector) {
		for i := len(c.selected(owner.GetNamespace(), selector)); i < int(lo.FromPtrOr(replicas, 1)); i++ {
			pod := c.newPod(owner, kind, fmt.Sprintf("%s-%d", owner.GetName(), i), template)
			if set, isSet := owner.(*appsv1.StatefulSet); isSet {
				c.giveClaims(pod, set)
			}
		}
	}
	for _, each := range all[*appsv1.Deployment](c.store) {
		scale(each, "ReplicaSet", each.Spec.Replicas, &each.Spec.Template, each.Spec.Selector)
	}
	for _, each := range all[*appsv1.StatefulSet](c.store) {
		scale(each, "StatefulSet", each.Spec.Replicas, &each.Spec.Template, each.Spec.Selector)
	}
	for _, each := range all[*batchv1.Job](c.store) {
		scale(each, "Job", each.Spec.Parallelism, &each.Spec.Template, each.Spec.Selector)
	}
}

func (c *cluster) giveClaims(pod *corev1.Pod, set *appsv1.StatefulSet) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Name, claim.Namespace = template.Name+"-"+pod.Name, pod.Namespace
		if c.objects[kindOf(claim)][keyOf(claim)] == nil {
			c.put(claim)
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
}

func (c *cluster) startDaemons(node *corev1.Node) {
	hard := lo.Reject(node.Spec.Taints, func(t corev1.Taint, _ int) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule })
	for _, set := range all[*appsv1.DaemonSet](c.store) {
		pod := &corev1.Pod{Spec: set.Spec.Template.Spec}
		if scheduling.Taints(hard).ToleratesPod(pod) == nil && value(nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)) {
			c.bind(c.newPod(set, "DaemonSet", set.Name+"-"+node.Name, &set.Spec.Template), node.Name)
		}
	}
}

// countForBudgets gives a status to each budget that has none, as if all its pods were ready.
func (c *cluster) countForBudgets() {
	for _, budget := range all[*policyv1.PodDisruptionBudget](c.store) {
		if budget.Status.ExpectedPods > 0 {
			continue
		}
		count := len(c.selected(budget.Namespace, budget.Spec.Selector))
		allowed := count
		if most := budget.Spec.MaxUnavailable; most != nil {
			allowed = value(intstr.GetScaledValueFromIntOrPercent(most, count, true))
		} else if least := budget.Spec.MinAvailable; least != nil {
			allowed = count - value(intstr.GetScaledValueFromIntOrPercent(least, count, true))
		}
		budget.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: int32(count), DisruptionsAllowed: int32(max(allowed, 0))}
	}
}
