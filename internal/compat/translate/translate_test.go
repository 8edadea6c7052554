package translate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
	"github.com/kubemirage/kubemirage/internal/resolve/access"
	"github.com/kubemirage/kubemirage/pkg/apis/kubemirage/v1alpha1"
)

type annotations = map[string]string

const (
	replicationNamespaces = replicationAllowed + "-namespaces"
	reflectionNamespaces  = reflectionAllowed + "-namespaces"
	autoEnabled           = reflectionAuto + "-enabled"
	autoNamespaces        = reflectionAuto + "-namespaces"
)

var namespaces = []*input.Namespace{{Name: "dev"}, {Name: "dev-x"}, {Name: "home"}, {Name: "prod", Labels: map[string]string{"tier": "web"}}}

func metaOf(namespace string, with annotations) *input.Meta {
	return &input.Meta{Namespace: namespace, Name: "s", Annotations: with}
}

func read(with annotations) *Annotated { return Everything().Read(input.Secrets, metaOf("home", with)) }

func picked(picks func(*input.Namespace) bool) string {
	var names []string
	for _, namespace := range namespaces {
		if picks(namespace) {
			names = append(names, namespace.Name)
		}
	}
	return strings.Join(names, " ")
}

func auto(patterns string) annotations {
	return annotations{reflectionAllowed: "true", autoEnabled: "true", autoNamespaces: patterns}
}

func plus(all annotations, key, value string) annotations {
	all[key] = value
	return all
}

func TestPushesAndTheirWarnings(t *testing.T) {
	for _, c := range []struct {
		with        annotations
		to, warning string
	}{
		{annotations{replicateTo: ""}, "", ""},
		{annotations{replicateTo: " dev , prod,"}, "dev prod", ""},
		{annotations{replicateTo: "dev|prod"}, "dev dev-x prod", ""},
		{annotations{replicateTo: ".*"}, "dev dev-x prod", ""},
		{annotations{replicateTo: "*"}, "dev dev-x prod", `write ".*"`},
		{annotations{replicateTo: "dev-*"}, "dev", `write "dev-.*"`},
		{annotations{replicateTo: "(,prod"}, "prod", "is not a regular expression"},
		{annotations{replicateTo: "staging"}, "", "matches no namespace"},
		{annotations{replicateTo: ".{1000}.{1000}"}, "", "too large"},
		{annotations{replicateTo: strings.Repeat("dev,", 10_000)}, "", "longer than"},
		{annotations{replicateTo: "dev", keepOwners: "true"}, "dev", "garbage collector"},
		{annotations{replicateToMatching: ""}, "dev dev-x prod", ""},
		{annotations{replicateTo: "dev", replicateToMatching: "tier=web"}, "dev prod", ""},
		{annotations{replicateToMatching: "tier in web"}, "", "is not a label selector"},
		{annotations{replicateToMatching: "tier=db"}, "", "matches no namespace"},
		{annotations{replicateFrom: "nowhere"}, "", "write namespace/name"},
		{annotations{replicateFrom: "home/s"}, "", "one other object"},
		{auto(""), "dev dev-x prod", ""},
		{auto("dev|prod"), "dev prod", ""},
		{auto("dev-x|dev"), "dev dev-x", ""},
		{auto("dev|dev-x"), "dev", "does not match dev-x"},
		{auto("^(dev|dev-x)$"), "dev dev-x", ""},
		{auto("dev.*?"), "dev", "does not match dev-x"},
		{annotations{replicateTo: "dev", replicateFrom: "prod/s"}, "", "so it is not pushed"},
		{plus(auto("dev"), reflects, "prod/s"), "", "so it is not pushed"},
		{plus(auto("dev"), replicateFrom, "prod/s"), "dev", ""},
		{annotations{replicateTo: "dev", reflects: "prod/s"}, "dev", ""},
		{auto("*"), "", `write ".*"`},
		{auto("a)|(.*"), "", "is not a regular expression"},
		{auto("(?!dev).*"), "", "only .NET"},
		{auto("[a-z-[p]]+"), "", "only .NET"},
		{annotations{autoEnabled: "true"}, "", ""},
		{annotations{reflectionAllowed: "1", autoEnabled: "true"}, "", ""},
		{annotations{reflectionAllowed: "TRUE", autoEnabled: "True", reflectionNamespaces: "dev.*", autoNamespaces: "dev-x,prod"}, "dev-x", ""},
		{annotations{reflectionAllowed: "true", autoEnabled: "true", autoNamespaces: "dev", autoNamespaces + "-selector": "tier"}, "dev prod", ""},
	} {
		a := read(c.with)
		assert.Equal(t, c.to, picked(a.PushesTo), "%.200v", c.with)
		if c.warning == "" {
			assert.True(t, a == nil || len(a.Warnings(namespaces)) == 0, c.with)
		} else if assert.Len(t, a.Warnings(namespaces), 1, "%.200v", c.with) {
			assert.Contains(t, a.Warnings(namespaces)[0], c.warning)
		}
	}
}

func TestABrokenPatternWithdrawsNothing(t *testing.T) {
	assert.Equal(t, "dev dev-x prod", picked(read(annotations{replicateTo: "dev("}).MayMeanToPushTo))
	assert.Equal(t, "dev", picked(read(annotations{replicateTo: "dev"}).MayMeanToPushTo))
}

func TestAPullNeedsConsentInItsOwnToolsTerms(t *testing.T) {
	for _, c := range []struct {
		pull    string
		with    annotations
		allowed string
	}{
		{replicateFrom, nil, ""},
		{replicateFrom, annotations{replicationAllowed: "true"}, ""},
		{replicateFrom, annotations{replicationNamespaces: ".*"}, ""},
		{replicateFrom, annotations{replicationAllowed: "1", replicationNamespaces: "dev"}, "dev"},
		{replicateFrom, annotations{replicateTo: ".*"}, ""},
		{replicateFrom, annotations{reflectionAllowed: "true"}, ""},
		{reflects, annotations{reflectionAllowed: "true"}, "dev dev-x home prod"},
		{reflects, annotations{reflectionAllowed: "true", reflectionNamespaces: "(?!dev).*"}, ""},
		{reflects, annotations{reflectionAllowed: "true", reflectionNamespaces + "-selector": "tier=web"}, "prod"},
		{reflects, annotations{reflectionAllowed: "true", reflectionNamespaces: "dev|dev-x"}, "dev"},
		{reflects, annotations{replicationAllowed: "true", replicationNamespaces: ".*"}, ""},
	} {
		definitions := Everything().Read(input.ConfigMaps, metaOf("dev", annotations{c.pull: " home/s "})).Definitions()
		require.Len(t, definitions, 1)
		assert.Equal(t, c.allowed, picked(func(n *input.Namespace) bool { return definitions[0].Translation.Consents(metaOf("home", c.with), n) }), c)
	}
}

func TestAPushIsJudgedByTheAnnotationsOfWhatIsRead(t *testing.T) {
	push := read(annotations{replicateTo: "dev"}).Definitions()[0]
	assert.True(t, push.Translation.Consents(metaOf("home", annotations{replicateTo: "dev,prod"}), namespaces[0]))
	assert.False(t, push.Translation.Consents(metaOf("home", nil), namespaces[0]))

	source, isPush := PushedBy(push.Name)
	assert.True(t, isPush)
	assert.Equal(t, "home/s", source.String())
	assert.Negative(t, resolve.ComparePrecedence(resolve.FromProjection(&v1alpha1.Projection{}), push))
}

func TestOnlyAClusterProjectionOutranksCopiesThatGrantRights(t *testing.T) {
	for _, with := range []annotations{{replicateTo: "dev"}, {replicateFrom: "prod/s"}} {
		translated := Everything().Read(roleBindings, metaOf("home", with)).Definitions()[0]
		assert.Positive(t, resolve.ComparePrecedence(resolve.FromProjection(&v1alpha1.Projection{}), translated))
		assert.Negative(t, resolve.ComparePrecedence(resolve.FromClusterProjection(&v1alpha1.ClusterProjection{}), translated))
	}
}

func TestOptionsLimitWhatIsRead(t *testing.T) {
	push := metaOf("home", annotations{replicateTo: ".*"})
	assert.Nil(t, Options{}.Read(input.Secrets, push))
	assert.Nil(t, Options{Tools: []string{Reflector}, PushFrom: []string{"*"}}.Read(input.Secrets, push))
	assert.Empty(t, Options{Tools: []string{Replicator}, PushFrom: []string{"dev*"}}.Read(input.Secrets, push).Definitions())
	assert.Nil(t, Everything().Read(roles, metaOf("home", auto(""))))
	assert.Nil(t, read(annotations{reflects: "dev/s", autoReflects: "True"}))
	assert.ErrorContains(t, Options{PushFrom: []string{"team-.*"}}.Validate(), "--annotation-push-from")
}

func TestExcludedNamespaces(t *testing.T) {
	options := Everything()
	options.ExcludeNamespaces = []string{"dev*"}
	for _, push := range []annotations{{replicateTo: ".*"}, {replicateToMatching: ""}, auto("")} {
		assert.Equal(t, "prod", picked(options.Read(input.Secrets, metaOf("home", push)).PushesTo), push)
	}
	there := func(with annotations) *Annotated { return options.Read(input.Secrets, metaOf("dev", with)) }
	assert.True(t, there(annotations{replicateTo: "prod"}).Pushes())
	assert.True(t, there(annotations{replicateFrom: "home/s"}).Pulls())
	assert.Nil(t, there(auto("")))
	assert.Nil(t, there(annotations{reflects: "home/s"}))
}

func TestSkippedKindsAreOnlyReplicators(t *testing.T) {
	options := Everything()
	options.ReplicatorSkipKinds = []string{"Secret", "Role", "RoleBinding"}
	assert.Equal(t, []input.Kind{input.ConfigMaps, input.Secrets, serviceAccounts}, options.Kinds())
	assert.Nil(t, options.Read(input.Secrets, metaOf("home", annotations{replicateTo: "dev"})))
	assert.True(t, options.Read(input.Secrets, metaOf("home", auto("dev"))).Pushes())
	assert.True(t, options.Read(input.ConfigMaps, metaOf("home", annotations{replicateTo: "dev"})).Pushes())
}

func TestWhichNamesakesMayBeTheSource(t *testing.T) {
	home, allowed, tenant := metaOf("home", nil), metaOf("prod", nil), metaOf("dev-x", nil)
	source, all := types.NamespacedName{Namespace: "home", Name: "s"}, []*input.Meta{tenant, home, allowed}
	assert.Equal(t, []*input.Meta{home, allowed}, Options{PushFrom: []string{"prod"}}.PossibleSources(source, all, false))
	assert.Equal(t, all, Options{PushFrom: []string{"h*"}}.PossibleSources(source, all, true))
	assert.Equal(t, []*input.Meta{home}, Options{PushFrom: []string{"home"}}.PossibleSources(source, all, true))
}

func TestWhoseMigratedCopy(t *testing.T) {
	home, rival := metaOf("home", annotations{replicateTo: ".*"}), metaOf("prod", annotations{replicateTo: "dev"})
	isHomes := func(with annotations, namesakes ...*input.Meta) bool {
		return ReadMigratedCopy("dev", "s", with).IsOf(types.NamespacedName{Namespace: "home", Name: "s"}, input.Secrets, namespaces[0], func() []*input.Meta { return namesakes })
	}
	marked := annotations{replicatedAt: "x"}
	assert.True(t, isHomes(marked, home))
	assert.False(t, isHomes(marked, home, rival))
	assert.False(t, isHomes(marked, rival))
	assert.False(t, isHomes(nil, home))
	assert.False(t, isHomes(annotations{replicatedAt: "x", replicateTo: "prod"}, home))
	assert.True(t, isHomes(annotations{reflects: "home/s", autoReflects: "True"}))
	assert.False(t, isHomes(annotations{reflects: "home/s", autoReflects: "True", reflectionAuto + "-enabled": "true"}))
	assert.False(t, isHomes(annotations{replicateTo: "prod", v1alpha1.AnnotationCopy: "dev/s", v1alpha1.AnnotationCopyDefinition: "ClusterProjection/push:Secret:home:s"}, home))
	assert.False(t, isHomes(annotations{reflects: "prod/s", autoReflects: "True"}, home))
	assert.False(t, isHomes(annotations{replicatedAt: "x", v1alpha1.AnnotationCopy: "dev/s", v1alpha1.AnnotationCopyDefinition: "Projection/pull:Secret:s"}, home))
}

func TestFillKeepsOwnKeysOnlyForReplicator(t *testing.T) {
	fill := func(with annotations) (*unstructured.Unstructured, bool) {
		replica := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"own": "1", "old": "1", "moved": "1"}}}
		replica.SetAnnotations(with)
		return replica, Fill(input.ConfigMaps, replica, map[string]any{"binaryData": map[string]any{"moved": "Mg=="}})
	}
	replica, hasOwn := fill(annotations{replicatedAt: "x", replicatedKeys: "moved,old"})
	assert.True(t, hasOwn)
	assert.Equal(t, map[string]any{"own": "1"}, replica.Object["data"])
	assert.Equal(t, "moved", replica.GetAnnotations()[replicatedKeys])

	_, hasOwn = fill(annotations{replicatedKeys: "moved,old"})
	assert.True(t, hasOwn)

	replica, hasOwn = fill(annotations{reflects: "home/s"})
	assert.False(t, hasOwn)
	assert.NotContains(t, replica.Object, "data")
	assert.Equal(t, map[string]any{"moved": "Mg=="}, replica.Object["binaryData"])
}

func TestExactGlobsMatchWhatThePatternsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	compose := func(parts ...string) (text string) {
		for range 1 + random.IntN(4) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	exactOnes := 0
	for i := range 2000 {
		r, text := &rule{}, compose("a", "b", "-", ".", ".*", ".+", "*", "|", "(a|b-)", "[ab]", "b?", "?", "(a|ab)", "^", "$", `\*`, ",")
		r.addPatterns([]string{Replicator, Reflector}[i%2], "", text)
		matches, exact := r.native()
		if !exact {
			continue
		}
		exactOnes++
		for range 30 {
			namespace := &input.Namespace{Name: compose("a", "b", "-", "c")}
			native := slices.ContainsFunc(matches, func(match v1alpha1.NamespaceMatch) bool { return access.MatchesNamespace(&match, namespace) })
			require.Equal(t, r.matches(namespace), native, "%q as %v on %s", text, matches, namespace.Name)
		}
	}
	assert.Greater(t, exactOnes, 1000)
}

func TestGlobsFollowReflectorsFirstMatch(t *testing.T) {
	for pattern, want := range map[string][]string{
		"app|app-prod":       {"app"},
		"app-prod|app":       {"app", "app-prod"},
		"dev|team-.*":        {"dev", "team-*"},
		".*-infra":           {"*-infra"},
		"^(.*-dev|.*-prod)$": {"*-dev", "*-prod"},
		".*-dev|.*-prod":     nil,
		"team|team-.*":       nil,
		"team-.*?":           nil,
	} {
		r := &rule{}
		r.addPatterns(Reflector, "", pattern)
		matches, exact := r.native()
		if assert.Equal(t, want != nil, exact, pattern) && exact {
			assert.Equal(t, []v1alpha1.NamespaceMatch{{Names: want}}, matches, pattern)
		}
	}
}

func TestInexactPatternsAreListed(t *testing.T) {
	native := Native{Namespaces: namespaces}
	native.AddPush(read(annotations{replicateTo: "[a-z]+"}), []string{"prod"}, nil)
	require.Len(t, native.Objects, 1)
	projection, _ := native.Objects[0].(*v1alpha1.ClusterProjection)
	assert.Equal(t, []string{"dev"}, projection.Spec.Namespaces.Names)
	assert.Len(t, native.Warnings, 1)
}
