package compat

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubemirage/kubemirage/internal/compat/translate"
	"github.com/kubemirage/kubemirage/internal/controller/copier"
	"github.com/kubemirage/kubemirage/internal/controller/copier/decision"
	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/model/mark"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

// The methods in this file implement copier.Migration, which documents them.
var _ copier.Migration = (*Translator)(nil)

func (*Translator) Supports(kind input.Kind) bool { return translate.Fields(kind) != nil }

func (*Translator) OriginOf(object metav1.Object) (origin copier.Origin) {
	namespace, name, annotations := object.GetNamespace(), object.GetName(), object.GetAnnotations()
	if filled := translate.ReadMigratedCopy(namespace, name, annotations); filled != nil {
		origin = copier.Origin{Filled: true, Source: filled.Source, Pulled: filled.Pulled, HasDirectives: translate.HasDirectives(object.GetLabels())}
	}
	marks, _ := mark.Read(namespace, name, annotations)
	_, origin.MarkedByPush = translate.PushedBy(marks.DefinitionName)
	origin.Promoted = !origin.Pulled && translate.IsPromoted(annotations)
	return origin
}

func (t *Translator) Obstacle(spec *resolve.Definition, kind input.Kind, target *input.Namespace, origin copier.Origin, isMarked bool) string {
	source, _ := spec.SoleSource()
	namesakes := func() []*input.Meta {
		// While they are unknown there are none.
		found, _ := t.sources.Find(kind, input.Query{Name: spec.Copy.Name})
		return t.options.PossibleSources(source, found, origin.HasDirectives)
	}
	switch filled := (&translate.MigratedCopy{Source: origin.Source, Pulled: origin.Pulled}); {
	case spec.Pulls() && !origin.Pulled, spec.IsPush() && origin.Pulled:
		return "is a user's own object, so it is left alone"
	case origin.Promoted:
		return "is a source now, so it is left alone"
	case isMarked && !origin.Pulled:
	case !origin.Filled || !filled.IsOf(source, kind, target, namesakes):
		return "exists and is not known to be a copy of " + source.String() + ", so it is left alone; delete it to have it replaced"
	}
	return ""
}

func (*Translator) Merge(kind input.Kind, stored, wanted *unstructured.Unstructured, isRepair bool) (next *unstructured.Unstructured, isUsers bool) {
	isNew := stored == nil
	if isNew {
		stored = &unstructured.Unstructured{}
		stored.SetGroupVersionKind(kind.GroupVersionKind)
		stored.SetNamespace(wanted.GetNamespace())
		stored.SetName(wanted.GetName())
	}
	before, after := stored.GetAnnotations(), wanted.GetAnnotations()
	next = stored.DeepCopy()
	next.SetAnnotations(labels.Merge(before, after))
	next.SetLabels(translate.Labels(stored, wanted.GetLabels(), isRepair))
	isUsers = translate.Fill(kind, next, wanted.Object) || translate.ReadMigratedCopy(stored.GetNamespace(), stored.GetName(), before).IsPulled()

	// A takeover leaves a Secret's type as it is. Only a change of the source alters it.
	hasChanged := before[v1alpha1.AnnotationCopyDefinition] == after[v1alpha1.AnnotationCopyDefinition] &&
		before[v1alpha1.AnnotationCopyHash] != after[v1alpha1.AnnotationCopyHash]
	if secretType, has := wanted.Object["type"]; has && (isNew || hasChanged && !isUsers) {
		next.Object["type"] = secretType
	}
	return next, isUsers
}

func (*Translator) RemoveContent(kind input.Kind, object *unstructured.Unstructured) bool {
	return translate.Withdraw(kind, object)
}

func (*Translator) RemoveMarks(object *unstructured.Unstructured) { translate.Unmark(object) }

func (t *Translator) AfterPush(kind input.Kind, target *input.Namespace, origin copier.Origin, source *input.Meta, isProven bool) decision.Action {
	switch t.options.FateOf(translate.Orphan{Kind: kind, Namespace: target, Source: origin.Source, SourceMeta: source, Proven: isProven}) {
	case translate.Delete:
		return decision.Delete
	case translate.Release:
		return decision.Unmark
	}
	return decision.Keep
}
