package resolve_test

import (
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/model/input"
	"github.com/kubemirage/kubemirage/internal/resolve"
)

// storeData adds a ConfigMap with one key, and the label part=app.
func (c *cluster) storeData(namespace, name, key, value string) {
	raw, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"namespace": namespace, "name": name, "labels": map[string]string{"part": "app"}},
		"data":     map[string]string{key: value},
	})
	require.NoError(c.t, err)
	object, err := input.Decode(input.ConfigMaps, raw)
	require.NoError(c.t, err)
	c.Objects = append(c.Objects, object)
}

// storeLabels adds a ConfigMap to team whose labels have keys of 37 bytes, given a domain of 11, and values of 63.
func (c *cluster) storeLabels(name, domain string, count int) {
	c.store(input.ConfigMaps, "team", name, "", "")
	labels := map[string]string{}
	for i := range count {
		labels[fmt.Sprintf("%s/%025d", domain, i)] = strings.Repeat("v", 63)
	}
	c.Objects[len(c.Objects)-1].Meta.Labels = labels
}

const everyPart = "selector: {matchLabels: {part: app}}"

// costlyExpression costs a little over 300,000: it writes 1.5 MB, and reads them.
var costlyExpression = fmt.Sprintf("'%s'.replace('a', '%s') != ''", strings.Repeat("a", 1500), strings.Repeat("b", 1000))

func TestLimits(t *testing.T) {
	// aliases expands to about half a mebibyte.
	aliases := "a: &a " + strings.Repeat("x", 5000) + "\nb: [" + strings.Repeat("*a,", 100) + "]\nc: 1\n"
	for name, c := range map[string]struct {
		limit   int
		message string
		build   func(c *cluster, n int)
	}{
		"objects": {1000, "more than 1,000 objects", func(c *cluster, n int) {
			for i := range n {
				c.storeData("team", fmt.Sprint(i), "a", "b")
			}
			c.project("team", "app", "sources: [{"+everyPart+"}]")
		}},
		"bytes in": {8, "more than 8 MiB", func(c *cluster, n int) {
			c.storeData("team", "large", "a", strings.Repeat("x", 1_000_000))
			c.project("team", "app", "sources: ["+strings.Repeat("{name: large},", n)+"]")
		}},
		"listed keys": {33, "list too many keys", func(c *cluster, n int) {
			var keys strings.Builder
			for i := range 30_000 {
				fmt.Fprint(&keys, i, ",")
			}
			c.store(input.Secrets, "team", "listing", "annotations: {kubemirage.dev/public-keys: '"+keys.String()+"'}", "")
			c.project("team", "app", "sources: ["+strings.Repeat("{kind: Secret, name: listing},", n)+"]")
		}},
		"bytes out": {1 << 19, "larger than 1 MiB", func(c *cluster, n int) {
			c.storeData("team", "half", "a", strings.Repeat("x", n))
			c.project("team", "app", "sources: [{name: half}, {name: half, from: /data/a, into: /b}]")
		}},
		"aliases under pointers": {16, "YAML aliases add more than 8 MiB", func(c *cluster, n int) {
			c.storeData("team", "aliases", "app.yaml", aliases)
			c.project("team", "app", "sources: ["+strings.Repeat("{name: aliases, from: /data/app.yaml/c, into: /c},", n)+"]")
		}},
		"globs over keys": {32, "too many globs", func(c *cluster, n int) {
			c.store(input.ConfigMaps, "platform", "base", "annotations: {kubemirage.dev/share-with: team, kubemirage.dev/share-keys: '"+strings.Repeat("x", 1999)+"*'}",
				"data: {"+strings.Repeat("a", 250)+": a, "+strings.Repeat("b", 250)+": b}")
			c.project("team", "app", "sources: ["+strings.Repeat("{namespace: platform, name: base},", n)+"]")
		}},
		"labels in": {8, "more than 8 MiB", func(c *cluster, n int) {
			c.storeLabels("large", "example.com", 10_000)
			c.project("team", "app", "sources: ["+strings.Repeat("{name: large},", n)+"]")
		}},
		"hidden labels in": {22, "more than 8 MiB", func(c *cluster, n int) {
			c.storeLabels("large", "x.fluxcd.io", 10_000)
			c.project("team", "app", "sources: ["+strings.Repeat("{name: large},", n)+"]")
		}},
		"other metadata in": {8, "more than 8 MiB", func(c *cluster, n int) {
			c.store(input.ConfigMaps, "team", "large", "finalizers: ["+strings.Repeat("x", 1_000_000)+"]", "")
			c.project("team", "app", "sources: ["+strings.Repeat("{name: large},", n)+"]")
		}},
		"labels out": {2621, "labels are larger than 256 KiB", func(c *cluster, n int) {
			c.storeLabels("large", "example.com", n)
			c.project("team", "app", "{sources: [{name: large}], virtual: {inherit: {labels: ['*']}}}")
		}},
		"globs over the keys of small objects": {64, "too many globs", func(c *cluster, n int) {
			for i := range n {
				c.store(input.ConfigMaps, "platform", fmt.Sprint(i), "annotations: {kubemirage.dev/share-with: team, kubemirage.dev/share-keys: '"+strings.Repeat("x", 1999)+"*'}",
					"data: {"+strings.Repeat("a", 250)+": a}")
			}
			c.project("team", "app", "sources: [{namespace: platform, selector: {}}]")
		}},
		"files in files": {84, "add more than 8 MiB", func(c *cluster, n int) {
			c.storeData("team", "nested", "a", strings.Repeat("a=", n)+strings.Repeat("x", 100_000))
			c.project("team", "app", "{merge: {files: [{key: a, format: Properties}]}, sources: [{name: nested, into: /b, from: /data/a"+strings.Repeat("/a", n)+"}]}")
		}},
		"files in files that lack the path": {8, "add more than 8 MiB", func(c *cluster, n int) {
			c.storeData("team", "nested", "a", strings.Repeat("a=", 11)+strings.Repeat("x", 100_000))
			c.project("team", "app", "{merge: {files: [{key: a, format: Properties}]}, sources: ["+
				strings.Repeat("{name: nested, optional: true, from: /data"+strings.Repeat("/a", 11)+"/none},", n)+"]}")
		}},
		"nesting": {100, "more than 100 deep", func(c *cluster, n int) {
			c.project("team", "app", "sources: [{inline: "+strings.Repeat("{a: ", n)+"1"+strings.Repeat("}", n)+"}]")
		}},
		"a chain": {10, "chain of virtual objects is more than 10 deep", func(c *cluster, n int) {
			c.project("team", "p0", "sources: [{inline: {a: b}}]")
			for i := range n {
				// Each link reads the one before it many times, which must not multiply the work.
				c.project("team", fmt.Sprint("p", i+1), "sources: ["+strings.Repeat(fmt.Sprintf("{%s, name: p%d},", virtualConfigMap, i), 20)+"]")
			}
		}},
		"owners": {10, "owners are more than 10 deep", func(c *cluster, n int) {
			const shared = "annotations: {kubemirage.dev/share-with: team}"
			c.store(input.ConfigMaps, "team", "o0", shared, "")
			for i := range n {
				c.store(input.ConfigMaps, "team", fmt.Sprint("o", i+1),
					fmt.Sprintf("%s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: o%d, uid: o%[2]d}]", shared, i), "")
			}
			c.project("team", "app", fmt.Sprintf("sources: [{name: o%d, owners: true}]", n))
		}},
		"the text of expressions": {8, "more than 32 KiB of CEL", func(c *cluster, n int) {
			c.project("team", "app", "expressions: ["+strings.Repeat(`{into: /a, expression: "'`+strings.Repeat("a", 4094)+`'"},`, n)+"]")
		}},
		"the cost of expressions": {3, "CEL cost", func(c *cluster, n int) {
			c.project("team", "app", "expressions: ["+strings.Repeat(fmt.Sprintf("{into: /a, expression: %q},", costlyExpression), n)+"]")
		}},
		"the cost of where": {3, "CEL cost", func(c *cluster, n int) {
			for i := range n {
				c.storeData("team", fmt.Sprint(i), "a", "b")
			}
			c.project("team", "app", fmt.Sprintf("sources: [{%s, where: %q}]", everyPart, costlyExpression))
		}},
		"the cost of a chain": {3, "CEL cost", func(c *cluster, n int) {
			for i := range n {
				c.project("team", fmt.Sprint("p", i), fmt.Sprintf("{sources: [{%s, name: p%d, optional: true}], expressions: [{into: /a, expression: %q}]}",
					virtualConfigMap, i-1, costlyExpression))
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := func(n int) *resolve.Outcome {
				cluster := newCluster(t, "team")
				c.build(cluster, n)
				return cluster.last()
			}
			assert.Nil(t, outcome(c.limit).Failure)
			failure := outcome(c.limit + 1).Failure
			require.NotNil(t, failure)
			assert.Equal(t, "LimitExceeded", failure.Reason)
			assert.Contains(t, failure.Message, c.message)
		})
	}
}

// A reader who fills the rest of the input limit learns when it tips over. That point must not move
// with the length of a value that is not shared.
func TestLimitsDoNotMeasureWhatIsHidden(t *testing.T) {
	for name, source := range map[string]string{
		"a key that is not shared":   "{kind: Secret, namespace: platform, name: tls}",
		"the source of a shared one": "{" + virtualSecret + ", namespace: platform, name: tls}",
	} {
		t.Run(name, func(t *testing.T) {
			large := newCluster(t)
			large.storeData("team", "large", "a", strings.Repeat("x", 1<<20-1000))
			isServed := func(password string, filler int) bool {
				c := newCluster(t, "platform", "team")
				c.Objects = append(c.Objects, large.Objects...)
				c.store(input.Secrets, "platform", "tls", "annotations: {kubemirage.dev/share-with: team, kubemirage.dev/share-keys: ca}",
					"data: {ca: Y2E=, password: "+encode(password)+"}")
				c.project("platform", "tls", "sources: [{kind: Secret, name: tls}]")
				c.share("platform", "{source: {group: virtual.kubemirage.dev, resource: virtualsecrets}, keys: [ca], allowedNamespaces: {names: [team]}}")
				c.storeData("team", "filler", "b", strings.Repeat("x", filler))
				c.project("team", "app", "sources: ["+strings.Repeat("{name: large, keys: [none], optional: true},", 8)+"{name: filler}, "+source+"]")
				return c.last().Failure == nil
			}
			tipping := sort.Search(10_000, func(filler int) bool { return !isServed("short", filler) })
			require.True(t, 0 < tipping && tipping < 10_000, "the limit is not in reach")
			assert.True(t, isServed("a good deal longer", tipping-1))
			assert.False(t, isServed("a", tipping))
		})
	}
}

func TestLargeExplanationHasShorterPaths(t *testing.T) {
	leaves := make([]string, 2000)
	for i := range leaves {
		leaves[i] = fmt.Sprintf(`"%d": 1`, i)
	}
	c := newCluster(t, "team")
	c.storeData("team", "wide", "app.json", `{"`+strings.Repeat("k", 100_000)+`": {`+strings.Join(leaves, ",")+`}}`)
	c.project("team", "app", "sources: [{inline: {a: b}}, {name: wide, from: /data/app.json, into: /app.json}]")

	fields := explain(t, c.evaluate()[0]).Fields
	require.Len(t, fields, 2)
	assert.Equal(t, "/a", fields[0].Path)
	assert.True(t, strings.HasPrefix(fields[1].Path, "/app.json"))
	assert.Equal(t, "wide", fields[1].Source.Name)
}

func TestMessagesAreOneShortLine(t *testing.T) {
	c := newCluster(t, "team")
	c.storeData("team", "large", "a", strings.Repeat("é\n\x1b", 10_000))
	c.project("team", "app", `{sources: [{name: large}], expressions: [{into: /b, expression: "data[data.a]"}]}`)
	assert.Regexp(t, `^expressions\[0\]: no such key: [é ]{1,512}\.\.\.[é ]{1,512}; test for it .*$`, c.last().Failure.Message)
}

func TestMetadataCountsInSizeButTakesNoRoomFromData(t *testing.T) {
	c := newCluster(t, "team")
	c.storeData("team", "full", "a", strings.Repeat("x", 1<<20))
	c.project("team", "app", "{sources: [{name: full}], virtual: {annotations: {note: kept}, inherit: {labels: ['*']}}}")
	outcome := c.last()
	require.Nil(t, outcome.Failure)
	assert.Equal(t, 1<<20+len("a"+"part"+"app"+"note"+"kept"), outcome.Result.Size)
}

func TestGlobsOfADefinitionAreMetered(t *testing.T) {
	slow := "'*" + strings.Repeat("a", 120) + "b'"
	files := "merge: {files: [{key: x.json, format: JSON}, " + strings.Repeat("{key: "+slow+", format: YAML},", 63) + "]}"
	inherit := "virtual: {inherit: {labels: [" + strings.Repeat(slow+",", 64) + "]}}"
	longKey, longLabel := strings.Repeat("a", 20_000), strings.Repeat("a", 250)+"/a"
	for name, build := range map[string]func(*cluster){
		"merge.files": func(c *cluster) {
			c.storeData("team", "base", "x.json", `{"`+longKey+`": 1}`)
			c.project("team", "app", "{sources: [{name: base, from: /data/x.json}], virtual: {kind: VirtualResource}, "+files+"}")
		},
		"inherit": func(c *cluster) {
			c.store(input.ConfigMaps, "team", "base", "labels: {"+longLabel+"1: a, "+longLabel+"2: a}", "")
			c.project("team", "app", "{sources: ["+strings.Repeat("{name: base},", 64)+"], "+inherit+"}")
		},
		"inherit, asked by a selector": func(c *cluster) {
			c.project("team", "one", inherit)
			c.project("team", "two", inherit)
			c.project("team", "app", "sources: ["+strings.Repeat("{"+virtualConfigMap+", optional: true, selector: {matchLabels: {"+longLabel+": a}}},", 64)+"]")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "team")
			build(c)
			failure := c.last().Failure
			require.NotNil(t, failure)
			assert.Equal(t, "LimitExceeded", failure.Reason)
			assert.Contains(t, failure.Message, "globs")
		})
	}
}
