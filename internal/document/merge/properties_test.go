package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAListMeetsItsItemsInAPropertiesFile(t *testing.T) {
	const (
		hosts   = `"hosts[0]=a\nport=1\nhosts[1]=b"`
		servers = `"s[0].name=a\ns[0].tls.on=no\ns[0].ports[0]=1\ns[0].ports[1]=2\ns[1].name=b"`
	)
	for _, tc := range []struct {
		options              Options
		earlier, later, want string
	}{
		{Options{}, hosts, "{hosts: [c]}", "hosts[0]=c\nport=1\n"},
		{Options{}, hosts, "{hosts: []}", "hosts=\nport=1\n"},
		{Options{}, "{hosts: [c, d, e]}", hosts, "hosts[0]=a\nhosts[1]=b\nport=1\n"},
		{Options{}, `"db.m[0][0]=a\ndb.m[0][1]=b"`, "{db: {m: [[c]]}}", "db.m[0][0]=c\n"},
		{Options{}, servers, "{s: [{name: c}]}", "s[0].name=c\n"},
		{Options{OnConflict: FirstWins}, hosts, "{hosts: [c]}", "hosts[0]=a\nhosts[1]=b\nport=1\n"},
		{Options{OnConflict: Fail}, hosts, "{hosts: [a, b]}", "hosts[0]=a\nhosts[1]=b\nport=1\n"},
		{Options{Lists: Append}, hosts, "{hosts: [b]}", "hosts[0]=a\nhosts[1]=b\nhosts[2]=b\nport=1\n"},
		{Options{Lists: Union}, hosts, "{hosts: [b, c]}", "hosts[0]=a\nhosts[1]=b\nhosts[2]=c\nport=1\n"},
		{Options{Lists: ByIndex}, hosts, "{hosts: [c]}", "hosts[0]=c\nhosts[1]=b\nport=1\n"},
		{
			Options{Lists: ByKey}, servers, "{s: [{name: c}, {name: a, tls: {on: yes}, ports: [3]}]}",
			"s[0].name=a\ns[0].tls.on=yes\ns[0].ports[0]=3\ns[1].name=b\ns[2].name=c\n",
		},
		// Names that are no whole list, or that meet no list, merge one by one.
		{Options{}, "{hosts: [a, {b: [c]}, d]}", `"hosts[1].b[0]=x"`, "hosts[0]=a\nhosts[1].b[0]=x\nhosts[2]=d\n"},
		{Options{}, hosts, `"hosts[0]=c"`, "hosts[0]=c\nport=1\nhosts[1]=b\n"},
	} {
		data, err := mergeText(yamlLayers(t, "app.properties: "+tc.earlier, "app.properties: "+tc.later), tc.options)
		if assert.NoError(t, err, "%+v", tc) {
			assert.Equal(t, tc.want, data.Get("app.properties").Text(), "%+v", tc)
		}
	}
}

func TestAPointerSetsOneItemInAPropertiesFile(t *testing.T) {
	layers := yamlLayers(t, `app.properties: ""`, "app.properties: {hosts: [a, b]}", "c")
	layers[2].Into = pointer(t, "/app.properties/hosts[0]")
	data, err := mergeText(layers, Options{})
	require.NoError(t, err)
	assert.Equal(t, "hosts[0]=c\nhosts[1]=b\n", data.Get("app.properties").Text())
}
