package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// directives returns the sorted keys of an object's labels that instruct a deployment tool.
func directives(meta *input.Meta) (keys []string) {
	for key := range meta.Labels {
		if access.IsDirective(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// HasDirectives reports whether labels make a deployment tool act on an object, as Argo CD does on a credential.
func HasDirectives(labels map[string]string) bool {
	return len(directives(&input.Meta{Labels: labels})) > 0
}

func (a *Annotated) pushesLabels() bool {
	return a.pushes[Replicator] != nil && !hasAny(a.Meta.Annotations, stripLabels)
}

// pushesDirectives needs the namespace's own name in the flag. Under a glob, any tenant that it matches could hand Argo CD a credential.
func (a *Annotated) pushesDirectives() bool {
	return slices.Contains(a.options.PushFrom, a.Meta.Namespace)
}

// inheritedLabels is virtual.inherit.labels of the object's push.
func (a *Annotated) inheritedLabels() []string {
	switch {
	case !a.pushesLabels():
		return nil
	case a.pushesDirectives():
		return append([]string{"*"}, directives(a.Meta)...)
	}
	return []string{"*"}
}

func (a *Annotated) warnOfWithheldLabels() {
	if withheld := directives(a.Meta); len(withheld) > 0 && a.pushesLabels() && !a.pushesDirectives() {
		a.faults = append(a.faults, fmt.Sprintf("copies keep these labels where they have them, but no copy is given them: %.300s; add %s by its full name to the server's --annotation-push-from",
			strings.Join(withheld, ", "), a.Meta.Namespace))
	}
}

// PushedLabels are those that the object's push gives to each copy.
func (a *Annotated) PushedLabels() map[string]string {
	labels := map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}
	if a.pushesLabels() {
		maps.Copy(labels, access.Visible(a.Meta.Labels, a.inheritedLabels()))
	}
	return labels
}

// Labels returns those that a stored migrated copy must have, given its definition's. Only kubernetes-replicator's push
// removes any, as that tool does, and it spares directives, on which a deployment tool may depend. A repair
// removes none, and so starts no fight with whoever added them.
func Labels(live *unstructured.Unstructured, given map[string]string, isRepair bool) map[string]string {
	isPulled := ReadMigratedCopy(live.GetNamespace(), live.GetName(), live.GetAnnotations()).IsPulled()
	keepsAll := isPulled || isRepair || !IsReplicators(live)
	labels := map[string]string{}
	for key, value := range live.GetLabels() {
		if keepsAll || access.IsDirective(key) {
			labels[key] = value
		}
	}
	for key, value := range given {
		// Helm knows its own objects by this label, and a pull's target may be one.
		if key != v1alpha1.LabelManagedBy || !isPulled {
			labels[key] = value
		}
	}
	return labels
}
