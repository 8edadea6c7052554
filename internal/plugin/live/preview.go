package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/offline/load"
)

// ApplyOptions are those of kubectl apply.
type ApplyOptions struct {
	ServerSide, ForceConflicts bool
	FieldManager               string
}

// Preview is what kubectl apply would make of a manifest.
type Preview struct {
	// Object is nil if nothing would change.
	Object *unstructured.Unstructured
	// Refusal is set if the user could not apply it, so that the cluster has had no say in Object.
	Refusal error
}

// Preview changes nothing. It asks the cluster for a dry run, and merges by itself if the user has no
// right to that, or if the object's namespace or kind does not exist yet.
func (c *Client) Preview(ctx context.Context, m *load.Manifest, options ApplyOptions) (Preview, error) {
	current, err := Get[unstructured.Unstructured](ctx, c, m.Kind.GroupVersionResource(), m.Written.GetNamespace(), m.Written.GetName())
	if err != nil && !errors.Is(err, ErrForbidden) {
		return Preview{}, err
	}
	// If the user may not read the object, the manifest stands for all of it.
	preview := Preview{Refusal: err}
	if err == nil {
		preview.Object, err = c.dryRun(ctx, m, current, options)
		if apierrors.IsForbidden(err) {
			preview.Refusal = withoutValues(m, err)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return Preview{}, withoutValues(m, err)
		}
	}
	if err != nil {
		if preview.Object, err = mergeLocally(m.Written, current); err != nil {
			return Preview{}, withoutValues(m, err)
		}
		if err := m.ApplySchema(preview.Object); err != nil {
			return Preview{}, err
		}
	}
	if current != nil && reflect.DeepEqual(withoutBookkeeping(current), withoutBookkeeping(preview.Object)) {
		return Preview{}, nil
	}
	return preview, nil
}

func (c *Client) dryRun(ctx context.Context, m *load.Manifest, current *unstructured.Unstructured, options ApplyOptions) (*unstructured.Unstructured, error) {
	client := c.Dynamic
	if m.Kind.GroupKind() == input.Secrets.GroupKind() {
		client = c.quiet
	}
	objects, dryRun := client.Resource(m.Kind.GroupVersionResource()).Namespace(m.Written.GetNamespace()), []string{metav1.DryRunAll}
	switch {
	case options.ServerSide:
		return objects.Apply(ctx, m.Written.GetName(), m.Written, metav1.ApplyOptions{DryRun: dryRun, Force: options.ForceConflicts, FieldManager: options.FieldManager})
	case current == nil:
		written := m.Written.DeepCopy()
		written.SetResourceVersion("")
		return objects.Create(ctx, written, metav1.CreateOptions{DryRun: dryRun})
	}
	patchType, patch, err := threeWayPatch(m.Written, current)
	if err != nil {
		return nil, err
	}
	return objects.Patch(ctx, current.GetName(), patchType, patch, metav1.PatchOptions{DryRun: dryRun})
}

// threeWayPatch is kubectl apply's: it removes a field only if the last apply set it.
func threeWayPatch(written, current *unstructured.Unstructured) (types.PatchType, []byte, error) {
	lastApplied := cmp.Or(current.GetAnnotations()[corev1.LastAppliedConfigAnnotation], "{}")
	// Without an annotation of its own, the patch would remove all that others have added.
	written = written.DeepCopy()
	annotations := written.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[corev1.LastAppliedConfigAnnotation] = lastApplied
	written.SetAnnotations(annotations)

	wanted, wantedErr := written.MarshalJSON()
	stored, storedErr := current.MarshalJSON()
	if err := cmp.Or(wantedErr, storedErr); err != nil {
		return "", nil, err
	}
	typed, err := scheme.Scheme.New(written.GroupVersionKind())
	if err != nil {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(lastApplied), wanted, stored)
		return types.MergePatchType, patch, err
	}
	strategies, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(lastApplied), wanted, stored, strategies, true)
	return types.StrategicMergePatchType, patch, err
}

func mergeLocally(written, current *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if current == nil {
		return written.DeepCopy(), nil
	}
	_, patch, err := threeWayPatch(written, current)
	if err != nil {
		return nil, err
	}
	raw, err := current.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if typed, unknown := scheme.Scheme.New(written.GroupVersionKind()); unknown == nil {
		raw, err = strategicpatch.StrategicMergePatch(raw, patch, typed)
	} else {
		raw, err = jsonpatch.MergePatch(raw, patch)
	}
	if err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(raw)
}

func withoutBookkeeping(object *unstructured.Unstructured) map[string]any {
	object = object.DeepCopy()
	annotations := object.GetAnnotations()
	if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	object.SetGeneration(0)
	return object.Object
}

// withoutValues keeps only the reason and the fields of an error about a Secret, since a webhook or a patch may quote it.
func withoutValues(m *load.Manifest, err error) error {
	if m.Kind.GroupKind() != input.Secrets.GroupKind() {
		return err
	}
	var fields []string
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	cause := strings.TrimSpace(string(apierrors.ReasonForError(err)) + " " + strings.Join(fields, ", "))
	return fmt.Errorf("%s (the message may quote a value; kubectl apply --dry-run=server shows it)", cmp.Or(cause, "it cannot be applied"))
}
