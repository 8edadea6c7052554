package translate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubemirage/kubemirage/internal/input"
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
		want    Fate
	}{
		"the source is gone":                   {all, nil, Delete},
		"its annotations are gone":             {all, source(nil), Delete},
		"it selects another namespace":         {all, source(auto("dev")), Delete},
		"it pulls, and selects another":        {all, source(annotations{replicateTo: "dev", replicateFrom: "prod/s"}), Delete},
		"it still selects the namespace":       {all, pushing, Wait},
		"its pattern is broken":                {all, source(annotations{replicateTo: "dev("}), Wait},
		"its tool is not honoured":             {Options{Tools: []string{Reflector}, PushFrom: anywhere}, pushing, Wait},
		"its kind is skipped":                  {Options{Tools: both, PushFrom: anywhere, ReplicatorSkipKinds: []string{"Secret"}}, pushing, Wait},
		"it may not push":                      {narrowed, pushing, Wait},
		"it may not push, and is gone":         {narrowed, nil, Wait},
		"the namespace is excluded":            {excluding, pushing, Wait},
		"that is so, and the source is gone":   {excluding, nil, Wait},
		"reflector stops at an earlier match":  {all, source(auto("dev|dev-x")), Release},
		"it does so in the allowed namespaces": {all, source(plus(auto(""), reflectionNamespaces, "dev|dev-x")), Release},
		"kubernetes-replicator only pulls it":  {all, source(annotations{replicateTo: "dev-x", replicateFrom: "prod/s"}), Release},
		"reflector only pulls it":              {all, source(plus(auto(""), reflects, "prod/s")), Release},
		"one tool drops it, and one pushes it": {all, source(plus(auto("dev|dev-x"), replicateTo, "dev-x")), Wait},
	} {
		got := c.options.FateOf(input.Secrets, types.NamespacedName{Namespace: "home", Name: "s"}, c.source, &input.Namespace{Name: "dev-x"})
		assert.Equal(t, c.want, got, name)
	}
}
