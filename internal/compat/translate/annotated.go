package translate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

const (
	replicateTo         = input.ReplicatorPrefix + "replicate-to"
	replicateToMatching = input.ReplicatorPrefix + "replicate-to-matching"
	replicateFrom       = input.ReplicatorPrefix + "replicate-from"
	replicationAllowed  = input.ReplicatorPrefix + "replication-allowed"
	stripLabels         = input.ReplicatorPrefix + "strip-labels"
	keepOwners          = input.ReplicatorPrefix + "keep-owner-references"
	replicatedKeys      = input.ReplicatorPrefix + "replicated-keys"
	replicatedAt        = input.ReplicatorPrefix + "replicated-at"
	replicatedVersion   = input.ReplicatorPrefix + "replicated-from-version"

	reflectionAllowed = input.ReflectorPrefix + "reflection-allowed"
	reflectionAuto    = input.ReflectorPrefix + "reflection-auto"
	reflects          = input.ReflectorPrefix + "reflects"
	autoReflects      = input.ReflectorPrefix + "auto-reflects"
)

// Annotated is what one object's annotations ask for. It is immutable, and nil asks for nothing.
type Annotated struct {
	Kind input.Kind
	Meta *input.Meta
	// From is the source that the object pulls, if any.
	From types.NamespacedName

	options  Options
	pullTool string
	// pushes has, by tool, the rules that a namespace must all match. grants has who may pull.
	pushes map[string][]*rule
	grants map[string]*rule
	// ignored is like pushes, for those that a tool passes over because the object also pulls.
	ignored map[string][]*rule
	rules   []*rule
	faults  []string
}

// Read returns nil for an object that asks for nothing.
func (o Options) Read(kind input.Kind, meta *input.Meta) *Annotated {
	if !hasInstructions(meta) {
		return nil
	}
	a := &Annotated{Kind: kind, Meta: meta, options: o, pushes: map[string][]*rule{}, ignored: map[string][]*rule{}, grants: map[string]*rule{}}
	if o.honors(Replicator, kind) {
		a.readReplicator(meta.Annotations)
	}
	// reflector does not watch the namespaces that it excludes, while kubernetes-replicator only pushes nothing to them.
	if o.honors(Reflector, kind) && !o.excludes(meta.Namespace) {
		a.readReflector(meta.Annotations)
	}
	if a.Pushes() && !o.mayPushFrom(meta.Namespace) {
		clear(a.pushes)
		a.faults = append(a.faults, fmt.Sprintf("objects in %s may not push; add it to the server's --annotation-push-from, or have each namespace pull", meta.Namespace))
	}
	a.warnOfWithheldLabels()
	if len(a.rules)+len(a.faults) == 0 && !a.Pulls() {
		return nil
	}
	return a
}

func hasInstructions(meta *input.Meta) bool {
	for key := range meta.Annotations {
		if input.IsInstruction(key) {
			return true
		}
	}
	return false
}

func (a *Annotated) newRule() *rule {
	a.rules = append(a.rules, &rule{})
	return a.rules[len(a.rules)-1]
}

func (a *Annotated) readReplicator(annotations map[string]string) {
	if selector, selects := annotations[replicateToMatching]; selects || annotations[replicateTo] != "" {
		to := a.newRule()
		to.addPatterns(Replicator, replicateTo, annotations[replicateTo])
		if selects {
			to.addSelector(replicateToMatching, selector)
		}
		a.pushes[Replicator] = []*rule{to}
		if annotations[keepOwners] == "true" {
			a.faults = append(a.faults, keepOwners+" cannot be honoured, since an owner in another namespace has the garbage collector delete the copy; remove it, as copies go with their source")
		}
	}
	if allowed, _ := strconv.ParseBool(annotations[replicationAllowed]); allowed {
		const key = replicationAllowed + "-namespaces"
		a.grants[Replicator] = a.newRule()
		a.grants[Replicator].addPatterns(Replicator, key, annotations[key])
	}
	if from, pulls := annotations[replicateFrom]; pulls {
		a.readPull(Replicator, replicateFrom, from)
		a.ignorePush(Replicator, replicateFrom)
	}
}

func (a *Annotated) readReflector(annotations map[string]string) {
	read := func(key string) *rule {
		r, selector := a.newRule(), strings.TrimSpace(annotations[key+"-selector"])
		r.all = annotations[key] == "" && selector == ""
		r.addPatterns(Reflector, key, annotations[key])
		if selector != "" {
			r.addSelector(key+"-selector", selector)
		}
		return r
	}
	if isTrue(annotations[reflectionAllowed]) {
		a.grants[Reflector] = read(reflectionAllowed + "-namespaces")
		if isTrue(annotations[reflectionAuto+"-enabled"]) {
			a.pushes[Reflector] = []*rule{a.grants[Reflector], read(reflectionAuto + "-namespaces")}
		}
	}
	if from, pulls := annotations[reflects]; pulls && !isTrue(annotations[autoReflects]) && !a.Pulls() {
		a.readPull(Reflector, reflects, from)
	}
	if _, isReflection := parseName(annotations[reflects]); isReflection {
		a.ignorePush(Reflector, reflects)
	}
}

// ignorePush follows both tools, neither of which pushes an object that it fills from another.
func (a *Annotated) ignorePush(tool, annotation string) {
	if rules := a.pushes[tool]; rules != nil {
		a.ignored[tool] = rules
		delete(a.pushes, tool)
		a.faults = append(a.faults, "it has "+annotation+", so it is not pushed; push its source, or remove that annotation")
	}
}

func isTrue(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "true") }

func (a *Annotated) readPull(tool, annotation, text string) {
	if from, valid := parseName(text); valid && from != a.Name() {
		a.From, a.pullTool = from, tool
	} else {
		a.faults = append(a.faults, fmt.Sprintf("%s: %.100q does not name one other object; write namespace/name", annotation, text))
	}
}

func parseName(text string) (types.NamespacedName, bool) {
	namespace, name, _ := strings.Cut(strings.TrimSpace(text), "/")
	valid := len(validation.IsDNS1123Label(namespace)) == 0 &&
		name != "" && len(name) <= validation.DNS1123SubdomainMaxLength && !strings.ContainsAny(name, "/%, \n")
	return types.NamespacedName{Namespace: namespace, Name: name}, valid
}

// Name is the object's namespace and name.
func (a *Annotated) Name() types.NamespacedName {
	return types.NamespacedName{Namespace: a.Meta.Namespace, Name: a.Meta.Name}
}

// Reference names the object in an event.
func (a *Annotated) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: a.Kind.GroupVersion().String(), Kind: a.Kind.Kind, Namespace: a.Meta.Namespace, Name: a.Meta.Name, UID: a.Meta.UID}
}

// Pulls reports whether the object is to be filled from another.
func (a *Annotated) Pulls() bool { return a != nil && a.pullTool != "" }

// Pushes reports whether the object is to be copied to other namespaces.
func (a *Annotated) Pushes() bool { return a != nil && len(a.pushes) > 0 }

// PushesTo reports whether a namespace is to have a copy.
func (a *Annotated) PushesTo(namespace *input.Namespace) bool {
	return a != nil && a.selects(a.pushes, namespace, (*rule).matches)
}

// MayMeanToPushTo also counts what a broken pattern could stand for, so that a slip deletes nothing.
func (a *Annotated) MayMeanToPushTo(namespace *input.Namespace) bool {
	return a != nil && a.selects(a.pushes, namespace, func(r *rule, n *input.Namespace) bool { return r.matches(n) || r.isBroken() })
}

// seemsToPushTo also counts what the annotations name and their tool passes over. The first release wrote copies there.
func (a *Annotated) seemsToPushTo(namespace *input.Namespace) bool {
	holds := func(r *rule, n *input.Namespace) bool { return r.seemsToMatch(n) || r.isBroken() }
	return a != nil && (a.selects(a.pushes, namespace, holds) || a.selects(a.ignored, namespace, holds))
}

func (a *Annotated) selects(pushes map[string][]*rule, namespace *input.Namespace, holds func(*rule, *input.Namespace) bool) bool {
	if namespace.Name == a.Meta.Namespace || a.options.excludes(namespace.Name) {
		return false
	}
	for _, rules := range pushes {
		if !slices.ContainsFunc(rules, func(r *rule) bool { return !holds(r, namespace) }) {
			return true
		}
	}
	return false
}

// Allows reports whether the object consents to a pull, in the terms of the tool that the target uses.
func (a *Annotated) Allows(target *Annotated, namespace *input.Namespace) bool {
	return a != nil && a.grants[target.pullTool] != nil && a.grants[target.pullTool].matches(namespace)
}

// Warnings has one for each fault, and for each pattern or selector that matches none of the namespaces.
func (a *Annotated) Warnings(namespaces []*input.Namespace) []string {
	warnings := slices.Clone(a.faults)
	for _, r := range a.rules {
		for _, t := range r.terms {
			if warning := t.warning(namespaces); warning != "" && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
