package translate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/model/input"
)

func TestTheFateOfACopyThatIsNoLongerWritten(t *testing.T) {
	all, both, anywhere := Everything(), Everything().Tools, Everything().PushFrom
	narrowed := Options{Tools: both, PushFrom: []string{"prod"}}
	excluding := Options{Tools: both, PushFrom: anywhere, ExcludeNamespaces: []string{"dev-*"}}
	source := func(with annotations) *input.Meta { return metaOf("home", with) }
	pushing := source(annotations{replicateTo: "dev-x"})
	for name, c := range map[string]struct {
		options Options
		source  *input.Meta
		// unproven is the fate of a copy without a proof.
		proven, unproven Fate
	}{
		"the source is gone":                   {all, nil, Delete, Wait},
		"its annotations are gone":             {all, source(nil), Delete, Wait},
		"it selects another namespace":         {all, source(auto("dev")), Delete, Wait},
		"it pulls, and selects another":        {all, source(annotations{replicateTo: "dev", replicateFrom: "prod/s"}), Delete, Wait},
		"it still selects the namespace":       {all, pushing, Wait, Wait},
		"its pattern is broken":                {all, source(annotations{replicateTo: "dev("}), Wait, Wait},
		"its tool is not honoured":             {Options{Tools: []string{Reflector}, PushFrom: anywhere}, pushing, Wait, Wait},
		"its kind is skipped":                  {Options{Tools: both, PushFrom: anywhere, ReplicatorSkipKinds: []string{"Secret"}}, pushing, Wait, Wait},
		"it may not push":                      {narrowed, pushing, Wait, Wait},
		"it may not push, and is gone":         {narrowed, nil, Wait, Wait},
		"the namespace is excluded":            {excluding, pushing, Wait, Wait},
		"that is so, and the source is gone":   {excluding, nil, Wait, Wait},
		"reflector stops at an earlier match":  {all, source(auto("dev|dev-x")), Delete, Release},
		"it does so in the allowed namespaces": {all, source(plus(auto(""), reflectionNamespaces, "dev|dev-x")), Delete, Release},
		"kubernetes-replicator only pulls it":  {all, source(annotations{replicateTo: "dev-x", replicateFrom: "prod/s"}), Delete, Release},
		"reflector only pulls it":              {all, source(plus(auto(""), reflects, "prod/s")), Delete, Release},
		"one tool drops it, and one pushes it": {all, source(plus(auto("dev|dev-x"), replicateTo, "dev-x")), Wait, Wait},
	} {
		orphan := Orphan{Kind: input.Secrets, Namespace: &input.Namespace{Name: "dev-x"}, Source: types.NamespacedName{Namespace: "home", Name: "s"}, SourceMeta: c.source}
		assert.Equal(t, c.unproven, c.options.FateOf(orphan), name)
		orphan.Proven = true
		assert.Equal(t, c.proven, c.options.FateOf(orphan), name)
	}
}
