package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	conditions "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	"sigs.k8s.io/karpenter/pkg/state/cost"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// Karpenter can go in circles, replacing the Node that it has just launched.
const mostSteps = 1000

// atOnce skips the wait of 15 seconds, in which nothing here could change.
type atOnce struct{}

func (atOnce) Validate(_ context.Context, command disruption.Command, _ time.Duration) (disruption.Command, error) {
	return command, nil
}

func (c *cluster) settle() {
	c.provision()
	for commands := c.disrupt(); len(commands) > 0; commands = c.disrupt() {
		if len(c.result.Steps) > mostSteps {
			must(fmt.Errorf("Karpenter does not rest within %d steps", mostSteps))
		}
		for _, command := range commands {
			c.carryOut(command)
		}
		c.provision()
		if len(c.result.FailedLaunches) >= mostFailedLaunches {
			return
		}
	}
}

// burst leaves each disrupted Node there, being deleted, so that it uses its pool's budget.
func (c *cluster) burst() {
	c.keepsDrained = true
	c.settle()
}

// markClaims has Karpenter find which NodeClaims are drifted, and which it may consolidate.
func (c *cluster) markClaims() {
	controller := conditions.NewController(c.clock, c.store, c.provider)
	for _, claim := range all[*v1.NodeClaim](c.store) {
		value(controller.Reconcile(c.ctx, claim.DeepCopy()))
	}
}

// disrupt is one turn of the disruption controller.
func (c *cluster) disrupt() []*disruption.Command {
	c.markClaims()
	c.recorder.events = nil
	known, provisioner := c.start()
	costs := cost.NewClusterCost(c.ctx, c.provider, c.store)
	for _, claim := range all[*v1.NodeClaim](c.store) {
		must(costs.UpdateNodeClaim(c.ctx, claim))
	}
	queue, validator := disruption.NewQueue(c.store, c.recorder, known, c.clock, provisioner), disruption.WithValidator(atOnce{})
	shared := disruption.MakeConsolidation(c.clock, known, c.store, provisioner, c.provider, c.recorder, queue)
	methods := []disruption.Method{
		disruption.NewEmptiness(shared, validator),
		disruption.NewStaticDrift(known, provisioner, c.provider),
		disruption.NewDrift(c.store, known, provisioner, c.recorder, c.clock),
		disruption.NewMultiNodeConsolidation(shared, validator),
		disruption.NewSingleNodeConsolidation(shared, validator),
	}
	usual := disruption.NewMethods(c.clock, known, c.store, provisioner, c.provider, c.recorder, queue)
	if !slices.EqualFunc(methods, usual, func(a, b disruption.Method) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }) {
		must(errors.New("this release of Karpenter has other methods of disruption than disrupt.go lists"))
	}
	controller := disruption.NewController(c.clock, c.store, provisioner, c.provider, c.recorder, known, queue, costs, disruption.WithMethods(methods...))
	start := time.Now()
	if _, err := controller.Reconcile(c.ctx); err != nil {
		c.result.Error = err.Error() // such as a replacement that a pool's limits refuse, at every turn
	}
	c.result.DisruptionSeconds += time.Since(start).Seconds()
	return queue.GetCommands()
}

func (c *cluster) carryOut(command *disruption.Command) {
	taken := step{Reason: string(command.Reason()), Method: command.ConsolidationType(), Removed: command.SourceNodeNames()}
	for _, replacement := range command.Replacements {
		if !c.launch(replacement.Name, replacement.NodeClaim) {
			return // the next turn takes the taint off the candidates
		}
		taken.Launched = append(taken.Launched, replacement.Name)
	}
	c.bindToExisting(command.Results)
	for _, candidate := range command.Candidates {
		for _, pod := range sorted[*corev1.Pod](c.onNode[candidate.Node.Name]) {
			if podutils.IsReschedulable(pod) {
				c.bind(pod, "")
			} else {
				c.remove(pod)
			}
		}
		if c.keepsDrained {
			named[*v1.NodeClaim](c.store, candidate.NodeClaim.Name).DeletionTimestamp = &metav1.Time{Time: c.clock.Now()}
			continue
		}
		c.remove(candidate.Node)
		c.remove(candidate.NodeClaim)
	}
	c.result.Steps = append(c.result.Steps, taken)
}

// allowedNodes is by pool, what its budgets allow of a hundred drifted Nodes. It is -1 if one cannot be parsed.
func (c *cluster) allowedNodes() map[string]int {
	allowed := map[string]int{}
	for _, pool := range all[*v1.NodePool](c.store) {
		nodes, err := pool.GetAllowedDisruptionsByReason(c.clock, 100, v1.DisruptionReasonDrifted)
		allowed[pool.Name] = lo.Ternary(err == nil, min(nodes, 100), -1)
	}
	return allowed
}

// driftReasons has an empty one for a Node that is not drifted.
func (c *cluster) driftReasons() map[string]string {
	c.markClaims()
	reasons := map[string]string{}
	for _, claim := range all[*v1.NodeClaim](c.store) {
		reasons[claim.Status.NodeName] = ""
		if drifted := claim.StatusConditions().Get(v1.ConditionTypeDrifted); drifted.IsTrue() {
			reasons[claim.Status.NodeName] = drifted.Reason
		}
	}
	return reasons
}
