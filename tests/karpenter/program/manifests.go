package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	awsapis "github.com/aws/karpenter-provider-aws/pkg/apis"
	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

var clusterScoped = map[string]bool{
	"Node": true, "Namespace": true, "PersistentVolume": true, "StorageClass": true, "CSINode": true,
	"NodePool": true, "NodeClaim": true, "EC2NodeClass": true, "PriorityClass": true,
}

// readManifests takes YAML, JSON and Lists. It passes over the kinds that Karpenter does not know.
func readManifests(files ...string) (objects []client.Object) {
	for _, file := range files {
		if file == "" {
			continue
		}
		decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(contentOf(file)), 4096)
		for {
			var raw runtime.RawExtension
			if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				must(fmt.Errorf("%s: %w", file, err))
			}
			var document any
			if len(raw.Raw) > 0 {
				must(json.Unmarshal(raw.Raw, &document))
			}
			objects = append(objects, objectsIn(file, document)...)
		}
	}
	return objects
}

func contentOf(file string) []byte {
	if file == "-" {
		return value(io.ReadAll(os.Stdin))
	}
	return value(os.ReadFile(file))
}

func objectsIn(file string, document any) (objects []client.Object) {
	if items, isList := document.([]any); isList {
		for _, item := range items {
			objects = append(objects, objectsIn(file, item)...)
		}
		return objects
	}
	fields, _ := document.(map[string]any)
	if items, isList := fields["items"]; isList {
		return objectsIn(file, items)
	}
	manifest := unstructured.Unstructured{Object: fields}
	kind := manifest.GroupVersionKind()
	fail := func(err error) {
		if err != nil {
			must(fmt.Errorf("%s: %s/%s: %w", file, kind.Kind, manifest.GetName(), err))
		}
	}
	if kind.Group == "poolfit.dev" {
		fail(errUnsupported)
	}
	if !scheme.Scheme.Recognizes(kind) {
		return nil
	}
	if !clusterScoped[kind.Kind] && manifest.GetNamespace() == "" {
		manifest.SetNamespace("default")
	}
	applyDefaults(manifest)
	object := value(scheme.Scheme.New(kind)).(client.Object)
	fail(json.Unmarshal(value(json.Marshal(fields)), object))
	fail(refusal(object))
	return []client.Object{object}
}

var errUnsupported = errors.New("this program lacks the controller or the part of EC2 that it needs")

// refusal is for what would get a plausible and wrong answer.
func refusal(object client.Object) error {
	switch each := object.(type) {
	case *v1.NodePool:
		if each.Spec.Template.Spec.NodeClassRef == nil {
			return errors.New("it has no nodeClassRef")
		}
		return cmp.Or(each.RuntimeValidate(context.Background()), lo.Ternary(each.Spec.Replicas != nil, errUnsupported, nil))
	case *awsv1.EC2NodeClass:
		return lo.Ternary(len(each.Status.CapacityReservations) > 0, errUnsupported, nil)
	case *appsv1.ReplicaSet:
		return lo.Ternary(len(each.OwnerReferences) == 0, errUnsupported, nil)
	case *corev1.LimitRange, *corev1.ResourceQuota, *corev1.ReplicationController:
		return errUnsupported
	}
	return nil
}

// applyDefaults does with the defaults in Karpenter's CRDs what an API server would.
func applyDefaults(manifest unstructured.Unstructured) {
	for _, crd := range awsapis.CRDs {
		if kind := manifest.GroupVersionKind(); crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			var internal apiextensions.JSONSchemaProps
			must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
				crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &internal, nil))
			structural := value(schema.NewStructural(&internal))
			defaulting.PruneNonNullableNullsWithoutDefaults(manifest.Object, structural)
			defaulting.Default(manifest.Object, structural)
		}
	}
}
