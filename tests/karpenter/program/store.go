package main

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// store holds the objects as a controller's cache does: each read is a copy, and pods are indexed by node.
// A method of client.Client that it lacks panics, so a new need of Karpenter's cannot pass unseen.
type store struct {
	client.Client
	mutex   sync.RWMutex
	objects map[string]map[string]client.Object
	onNode  map[string]map[string]client.Object
	created int
}

func newStore() *store {
	return &store{objects: map[string]map[string]client.Object{}, onNode: map[string]map[string]client.Object{}}
}

func kindOf(object any) string {
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

func keyOf(object client.Object) string {
	return client.ObjectKeyFromObject(object).String()
}

func setIn(index map[string]map[string]client.Object, name string, object client.Object) {
	if index[name] == nil {
		index[name] = map[string]client.Object{}
	}
	index[name][keyOf(object)] = object
}

// put keeps the object itself. One that has no UID gets a random one, by which Karpenter breaks ties.
func (s *store) put(object client.Object) {
	s.remove(object)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if object.GetUID() == "" {
		object.SetUID(uuid.NewUUID())
	}
	setIn(s.objects, kindOf(object), object)
	if pod, isPod := object.(*corev1.Pod); isPod {
		setIn(s.onNode, pod.Spec.NodeName, pod)
	}
}

func (s *store) remove(object client.Object) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if pod, isPod := s.objects[kindOf(object)][keyOf(object)].(*corev1.Pod); isPod {
		delete(s.onNode[pod.Spec.NodeName], keyOf(pod))
	}
	delete(s.objects[kindOf(object)], keyOf(object))
}

// all gives the objects themselves, in the order of their names.
func all[T client.Object](s *store) []T {
	var zero T
	return sorted[T](s.objects[kindOf(zero)])
}

func sorted[T client.Object](objects map[string]client.Object) (found []T) {
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		found = append(found, objects[key].(T))
	}
	return found
}

// named gives nil if there is none.
func named[T client.Object](s *store, name string) (found T) {
	found, _ = s.objects[kindOf(found)]["/"+name].(T)
	return found
}

func (s *store) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if clusterScoped[kindOf(into)] {
		key.Namespace = ""
	}
	found, exists := s.objects[kindOf(into)][key.String()]
	if !exists {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
	return nil
}

func (s *store) List(_ context.Context, into client.ObjectList, given ...client.ListOption) error {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	options, candidates := (&client.ListOptions{}).ApplyOptions(given), s.objects[kindOf(into)]
	if fields := options.FieldSelector; fields != nil && len(candidates) > 0 {
		node, isByNode := fields.RequiresExactMatch("spec.nodeName")
		if !isByNode || kindOf(into) != "Pod" {
			return fmt.Errorf("%s has no index for %s", kindOf(into), fields)
		}
		candidates = s.onNode[node]
	}
	var items []runtime.Object
	for _, object := range candidates {
		isInScope := options.Namespace == "" || options.Namespace == object.GetNamespace()
		if isInScope && (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels()))) {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

// Create is for NodeClaims, which come with the start of a name.
func (s *store) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	s.mutex.Lock()
	s.created++
	object.SetName(fmt.Sprintf("%snew-%d", object.GetGenerateName(), s.created))
	s.mutex.Unlock()
	s.put(object.DeepCopyObject().(client.Object))
	return nil
}

// Patch is given the object as it is to be.
func (s *store) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	s.put(object.DeepCopyObject().(client.Object))
	return nil
}

func (s *store) Status() client.SubResourceWriter {
	return statusWriter{store: s}
}

type statusWriter struct {
	client.SubResourceWriter
	store *store
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.store.Patch(ctx, object, patch)
}
