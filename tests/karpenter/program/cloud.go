package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	sdk "github.com/aws/karpenter-provider-aws/pkg/aws"
	awscache "github.com/aws/karpenter-provider-aws/pkg/cache"
	"github.com/aws/karpenter-provider-aws/pkg/providers/amifamily"
	"github.com/aws/karpenter-provider-aws/pkg/providers/arczonalshift"
	"github.com/aws/karpenter-provider-aws/pkg/providers/capacityreservation"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instance"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instance/filter"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/aws/karpenter-provider-aws/pkg/providers/placementgroup"
	"github.com/aws/karpenter-provider-aws/pkg/providers/pricing"
	"github.com/patrickmn/go-cache"
	"github.com/samber/lo"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

const region = "us-east-1"

type zone struct {
	Name, ID      string
	InstanceTypes []ec2types.InstanceType
}

// cloud answers what the provider would ask of AWS. It is the same for all runs.
type cloud struct {
	sdk.EC2API
	pricing.Provider
	Records      []ec2types.InstanceTypeInfo
	Zones        []zone
	prices       map[offering]float64
	types        *instanceTypes
	reservations capacityreservation.Provider
	groups       placementgroup.Provider
}

// offering has no zone if it is on-demand.
type offering struct{ instanceType, zone string }

var priceLine = regexp.MustCompile(
	`(?m)^\w+_price_estimate\{capacity_type="(.+?)",instance_type="(.+?)",zone="(.+?)"\} (\S+)`)

func newCloud(ctx context.Context, ec2File, pricesFile string, objects []client.Object) *cloud {
	if ec2File == "" {
		must(errors.New("--ec2 is required"))
	}
	c := &cloud{prices: map[offering]float64{}}
	must(json.Unmarshal(contentOf(ec2File), c))
	c.nameZonesAsIn(objects)
	c.readPrices(pricesFile)
	if pricesFile != "" && len(c.prices) == 0 {
		must(fmt.Errorf("%s has no price", pricesFile))
	}
	forever := func() *cache.Cache { return cache.New(cache.NoExpiration, 0) }
	c.reservations = capacityreservation.NewProvider(c, clock.RealClock{}, forever(), forever())
	c.groups = placementgroup.NewProvider(c, forever(), forever())
	types := instancetype.NewDefaultProvider(forever(), forever(), forever(), c, nil, c, c.reservations, c.groups,
		awscache.NewUnavailableOfferings(), instancetype.NewDefaultResolver(region), arczonalshift.NewNoopProvider(), nil)
	must(types.UpdateInstanceTypes(ctx))
	must(types.UpdateInstanceTypeOfferings(ctx))
	c.types = &instanceTypes{Provider: types}
	return c
}

// instanceTypes asks the provider once for each class. Its offerings never change here, and adding them to
// every type for every simulation would take half of the time.
type instanceTypes struct {
	instancetype.Provider
	byClass sync.Map
}

func (t *instanceTypes) List(ctx context.Context, of instancetype.NodeClass) ([]*cloudprovider.InstanceType, error) {
	key := string(value(json.Marshal([]any{of.(*awsv1.EC2NodeClass).Spec, of.AMIs(), of.ZoneInfo(), of.CapacityReservations()})))
	found, isKnown := t.byClass.Load(key)
	if !isKnown {
		found = value(t.Provider.List(ctx, of))
		t.byClass.Store(key, found)
	}
	return slices.Clone(found.([]*cloudprovider.InstanceType)), nil
}

// nameZonesAsIn follows the node classes' subnets, since each account names the zones in its own way.
func (c *cloud) nameZonesAsIn(objects []client.Object) {
	names := map[string]string{}
	for _, object := range objects {
		if class, isClass := object.(*awsv1.EC2NodeClass); isClass {
			for _, subnet := range class.Status.Subnets {
				names[subnet.ZoneID] = subnet.Zone
			}
		}
	}
	if len(names) > 0 {
		c.Zones = lo.FilterMap(c.Zones, func(z zone, _ int) (zone, bool) {
			return zone{names[z.ID], z.ID, z.InstanceTypes}, names[z.ID] != ""
		})
	}
}

// readPrices with no file takes the provider's own, which like Karpenter at its start has spot at those too.
func (c *cloud) readPrices(file string) {
	if file == "" {
		for name, price := range pricing.InitialOnDemandPricesAWS[region] {
			for _, z := range append([]zone{{}}, c.Zones...) {
				c.prices[offering{string(name), z.Name}] = price
			}
		}
		return
	}
	for _, match := range priceLine.FindAllStringSubmatch(string(contentOf(file)), -1) {
		in := lo.Ternary(match[1] == v1.CapacityTypeSpot, match[3], "")
		c.prices[offering{match[2], in}] = value(strconv.ParseFloat(match[4], 64))
	}
}

func (c *cloud) OnDemandPrice(name ec2types.InstanceType) (float64, bool) {
	return c.SpotPrice(name, "")
}

func (c *cloud) SpotPrice(name ec2types.InstanceType, zone string) (float64, bool) {
	price, isKnown := c.prices[offering{string(name), zone}]
	return price, isKnown
}

func (c *cloud) DescribeInstanceTypes(context.Context, *ec2.DescribeInstanceTypesInput, ...func(*ec2.Options)) (*ec2.DescribeInstanceTypesOutput, error) {
	return &ec2.DescribeInstanceTypesOutput{InstanceTypes: c.Records}, nil
}

func (c *cloud) DescribeInstanceTypeOfferings(context.Context, *ec2.DescribeInstanceTypeOfferingsInput, ...func(*ec2.Options)) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	output := &ec2.DescribeInstanceTypeOfferingsOutput{}
	for _, z := range c.Zones {
		for _, name := range z.InstanceTypes {
			sold := ec2types.InstanceTypeOffering{InstanceType: name, Location: &z.Name}
			output.InstanceTypeOfferings = append(output.InstanceTypeOfferings, sold)
		}
	}
	return output, nil
}

// fleet stands where EC2 Fleet would. It always has capacity, and takes the cheapest offering.
type fleet struct {
	instance.Provider
	instances map[string]*instance.Instance
}

const typesOfALaunch = 60

func (f *fleet) Create(ctx context.Context, class *awsv1.EC2NodeClass, claim *v1.NodeClaim, tags map[string]string, types []*cloudprovider.InstanceType) (*instance.Instance, error) {
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	// A filter changes the types, which here are shared between launches.
	types = lo.Map(types, func(each *cloudprovider.InstanceType, _ int) *cloudprovider.InstanceType { return each.DeepCopy() })
	// The provider's own list is private. Those for reservations are left out, since reservations are refused.
	for _, each := range []filter.Filter{
		filter.CompatibleAvailableFilter(requirements, claim.Spec.Resources.Requests),
		filter.ExoticInstanceTypeFilter(requirements),
		filter.SpotOfferingFilter(requirements),
	} {
		types, _ = each.FilterReject(types)
	}
	types, err := cloudprovider.InstanceTypes(types).Truncate(ctx, requirements, typesOfALaunch)
	if err != nil {
		return nil, cloudprovider.NewInsufficientCapacityError(err)
	}
	type sale struct {
		*cloudprovider.Offering
		of *cloudprovider.InstanceType
	}
	var sales []sale
	for _, each := range types {
		for _, offered := range each.Offerings.Available().Compatible(requirements) {
			sales = append(sales, sale{offered, each})
		}
	}
	if len(sales) == 0 {
		return nil, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("no type of %s holds its requests", claim.Name))
	}
	// Spot comes before on-demand whatever it costs. Between equals EC2 is free to choose.
	best := slices.MinFunc(lo.Shuffle(sales), func(a, b sale) int {
		return cmp.Or(cmp.Compare(b.CapacityType(), a.CapacityType()), cmp.Compare(a.Price, b.Price))
	})
	launched := f.run("i-"+claim.Name, class, best.of, best.Zone())
	launched.CapacityType, launched.Tags = best.CapacityType(), tags
	return launched, nil
}

func (f *fleet) run(id string, class *awsv1.EC2NodeClass, of *cloudprovider.InstanceType, zone string) *instance.Instance {
	subnet, _ := lo.Find(class.Status.Subnets, func(s awsv1.Subnet) bool { return s.Zone == zone })
	images := amifamily.MapToInstanceTypes([]*cloudprovider.InstanceType{of}, class.Status.AMIs)
	f.instances[id] = &instance.Instance{
		ID: id, Type: ec2types.InstanceType(of.Name), Zone: zone, SubnetID: subnet.ID, Tenancy: "default",
		ImageID:          lo.FirstOrEmpty(lo.Keys(images)),
		SecurityGroupIDs: lo.Map(class.Status.SecurityGroups, func(g awsv1.SecurityGroup, _ int) string { return g.ID }),
	}
	return f.instances[id]
}

func (f *fleet) Get(_ context.Context, id string, _ ...instance.Options) (*instance.Instance, error) {
	if found, exists := f.instances[id]; exists {
		return found, nil
	}
	return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("there is no instance %s", id))
}
