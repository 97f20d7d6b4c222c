// This program prints what Karpenter does with some manifests. It needs no cloud and no cluster.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	awsapis "github.com/aws/karpenter-provider-aws/pkg/apis"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	awsoptions "github.com/aws/karpenter-provider-aws/pkg/operator/options"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/aws/karpenter-provider-aws/pkg/providers/pricing"
	"github.com/go-logr/logr"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

const usage = `usage: karpenter [flags] QUESTION [FILE...]

  launch  the NodeClaims for the pods that have no node, and the pods that get none
  settle  that, and then each disruption until Karpenter rests, and why each Node stays
  burst   the disruptions that Karpenter starts while no Node finishes draining
  drift   the reason for which each Node is drifted, once --with is applied
  budgets how many of a hundred drifted Nodes each pool lets go at --now
  types   what the provider makes of each instance type, under each node class
  prices  the provider's built-in on-demand prices
  tables  its figures for what EC2's API does not say of a type
  crds    its CRDs

Each run prints one line of JSON. Karpenter's own flags and variables, such as FEATURE_GATES, apply too.
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
}

func run() error {
	flags := &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage); flags.PrintDefaults() }
	ec2File := flags.String("ec2", "", "A file with EC2's instance types and zones.")
	pricesFile := flags.String("prices", "", "A page of Karpenter's metrics, with the prices.")
	change := flags.String("with", "", "A file whose objects are applied once the Nodes have been launched.")
	runs := flags.Int("runs", 1, "How often to answer, since Karpenter is not deterministic.")
	now := flags.String("now", "2026-12-30T12:00:00Z", "The time, which budgets depend on.")
	core, aws := &options.Options{}, &awsoptions.Options{}
	core.AddFlags(flags)
	aws.AddFlags(flags)
	if err := core.Parse(flags, os.Args[1:]...); err != nil {
		return err
	}
	if core.FeatureGates.NodeOverlay {
		return fmt.Errorf("the gate NodeOverlay: %w", errUnsupported)
	}
	log.SetLogger(logr.Discard())
	// As the provider's own main does.
	v1.NormalizedLabels["topology.ebs.csi.aws.com/zone"] = corev1.LabelTopologyZone
	awsv1.CapacityReservationsEnabled = core.FeatureGates.ReservedCapacity
	ctx, output := aws.ToContext(core.ToContext(context.Background())), json.NewEncoder(os.Stdout)

	switch flags.Arg(0) {
	case "prices":
		return output.Encode(pricing.InitialOnDemandPricesAWS[region])
	case "tables":
		branches := lo.MapValues(instancetype.Limits, func(limits *instancetype.VPCLimits, _ string) int {
			return lo.Ternary(limits.IsTrunkingCompatible, limits.BranchInterface, 0)
		})
		return output.Encode(map[string]any{"branchInterfaces": branches, "networkBandwidth": instancetype.InstanceTypeBandwidthMegabits})
	case "crds":
		return output.Encode(awsapis.CRDs)
	}
	answer, isKnown := questions[flags.Arg(0)]
	if !isKnown || flags.NArg() < 2 {
		return errors.New(usage)
	}
	moment, err := time.Parse(time.RFC3339, *now)
	if err != nil {
		return err
	}
	return failureOf(func() {
		given, changed := readManifests(flags.Args()[1:]...), readManifests(*change)
		cloud := newCloud(ctx, *ec2File, *pricesFile, append(given, changed...))
		for range *runs {
			c := newCluster(ctx, cloud, moment, given)
			c.apply(changed)
			must(output.Encode(answer(c)))
		}
	})
}

var questions = map[string]func(*cluster) any{
	"launch":  func(c *cluster) any { return c.outcome(c.provision) },
	"settle":  func(c *cluster) any { return c.outcome(c.settle) },
	"burst":   func(c *cluster) any { return c.outcome(c.burst) },
	"drift":   func(c *cluster) any { return c.driftReasons() },
	"budgets": func(c *cluster) any { return c.allowedNodes() },
	"types":   func(c *cluster) any { return c.instanceTypes() },
}

// Any error ends the program, so none is passed up by hand.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func value[T any](result T, err error) T {
	must(err)
	return result
}

func failureOf(work func()) (err error) {
	defer func() {
		if caught := recover(); caught != nil {
			failed, isOurs := caught.(failure)
			if !isOurs {
				panic(caught)
			}
			err = failed
		}
	}()
	work()
	return nil
}
