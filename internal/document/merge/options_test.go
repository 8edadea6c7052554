package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubemirage/kubemirage/internal/document"
)

func TestOptions(t *testing.T) {
	type sources = []string
	for name, tc := range map[string]struct {
		options Options
		sources sources
		want    string
	}{
		"no sources":                  {Options{}, nil, `{}`},
		"later wins, first-seen keys": {Options{}, sources{"{z: 1, m: {b: 1}}", "{a: 2, m: {a: 2, b: 2}, z: 2}"}, `{"z":2,"m":{"b":2,"a":2},"a":2}`},
		"empty values win":            {Options{}, sources{"{a: true, b: 1, c: x, d: [1], e: {k: 1}}", "{a: false, b: 0, c: '', d: [], e: {}}"}, `{"a":false,"b":0,"c":"","d":[],"e":{"k":1}}`},
		"kinds replace each other":    {Options{}, sources{"{a: 1, b: {k: 1}, c: [1]}", "{a: {k: 2}, b: [2], c: 2}"}, `{"a":{"k":2},"b":[2],"c":2}`},
		"an earlier false stays":      {Options{OnConflict: FirstWins}, sources{"{a: false, b: 0, l: []}", "{a: true, b: 1, l: [1], c: x}"}, `{"a":false,"b":0,"l":[],"c":"x"}`},
		"equal values never fail":     {Options{OnConflict: Fail}, sources{"{a: 0x10, b: x, l: [{p: 1, q: 2}]}", "{a: 16, b: 'x', l: [{q: 2, p: 1}]}"}, `{"a":16,"b":"x","l":[{"q":2,"p":1}]}`},
		"joined lists never fail":     {Options{OnConflict: Fail, Lists: Append}, sources{"l: [1]", "l: [1, 2]"}, `{"l":[1,1,2]}`},

		"null removes":              {Options{}, sources{"{a: 1, m: {b: {c: 1}}}", "{a: null, m: {b: null}}"}, `{"m":{}}`},
		"other nulls stay":          {Options{}, sources{"{a: null, b: null}", "{b: null, c: null, m: {d: null}}"}, `{"a":null,"b":null,"c":null,"m":{"d":null}}`},
		"removed twice":             {Options{}, sources{"a: 1", "a: null", "a: null"}, `{}`},
		"removed, then set afresh":  {Options{}, sources{"{a: {x: 1}, b: 1}", "a: null", "a: {y: 1}"}, `{"a":{"y":1},"b":1}`},
		"a first null removes":      {Options{OnConflict: FirstWins}, sources{"{a: null, b: 1}", "{a: 1, b: null}", "a: 2"}, `{"b":1}`},
		"nulls kept":                {Options{Nulls: Keep}, sources{"{probe: {path: /}, n: 1}", "probe: null"}, `{"probe":null,"n":1}`},
		"empty values yield":        {Options{EmptyValues: Skip}, sources{"{a: true, b: 1, c: x, d: [1], e: 1}", "{a: false, b: 0.0, c: '', d: [], e: null, f: 0}"}, `{"a":true,"b":1,"c":"x","d":[1],"e":1,"f":0}`},
		"also when they come first": {Options{EmptyValues: Skip, OnConflict: FirstWins}, sources{"{a: false, b: null}", "{a: true, b: 1}"}, `{"a":true,"b":1}`},
		"and do not conflict":       {Options{EmptyValues: Skip, OnConflict: Fail}, sources{"a: ''", "a: x", "a: null"}, `{"a":"x"}`},
		"strict allows these":       {Options{Types: Strict}, sources{"{a: 1, b: 1, c: on, d: on}", "{a: 1.5, b: null, c: false, d: auto}"}, `{"a":1.5,"c":false,"d":"auto"}`},

		"append keeps source order": {Options{Lists: Append, OnConflict: FirstWins}, sources{"l: [1]", "l: []", "l: [2]"}, `{"l":[1,2]}`},
		"union":                     {Options{Lists: Union}, sources{"l: [a, a, {x: 1, y: 2}]", "l: [1, '1', {y: 2, x: 1}]", "l: [1.0, b]"}, `{"l":["a",{"x":1,"y":2},1,"1","b"]}`},
		"by index":                  {Options{Lists: ByIndex}, sources{"{a: 1, b: [1, 2], c: [{x: 1}, 1]}", "{a: [7], b: [3], c: [{y: 1}, null, 5]}"}, `{"a":[7],"b":[3,2],"c":[{"x":1,"y":1},null,5]}`},
		"by key": {Options{Lists: ByKey}, sources{"l: [{name: A, v: 1, keep: true}, {name: B}]", "l: [{name: C}, {name: A, v: 9}]", "l: [{name: C, v: 3}]", "l: []"},
			`{"l":[{"name":"A","v":9,"keep":true},{"name":"B"},{"name":"C","v":3}]}`},
		"by another key":          {Options{Lists: ByKey, ListKey: "port"}, sources{"l: [{port: 80, a: 1}]", "l: [{port: 80, b: 1}]"}, `{"l":[{"port":80,"a":1,"b":1}]}`},
		"by a key that repeats":   {Options{Lists: ByKey}, sources{"l: [{name: A, v: 1}]", "l: [{name: A, v: 2}, {name: A, v: 3}]"}, `{"l":[{"name":"A","v":2},{"name":"A","v":3}]}`},
		"by a key that one lacks": {Options{Lists: ByKey}, sources{"{l: [{name: A}], s: [a]}", "{l: [{name: B}, {v: 1}], s: [b]}"}, `{"l":[{"name":"B"},{"v":1}],"s":["b"]}`},

		"nested strings are data":    {Options{}, sources{`m: {a.json: '{"x": 1}'}`, `m: {a.json: '{"y": 1}'}`}, `{"m":{"a.json":"{\"y\": 1}"}}`},
		"files are text again":       {Options{}, sources{`a.yaml: "x: 1"`, `a.yaml: {z: 1}`}, `{"a.yaml":"x: 1\nz: 1\n"}`},
		"maps stay maps":             {Options{}, sources{`a.yaml: {x: 1}`, `a.yaml: {z: 1}`}, `{"a.yaml":{"x":1,"z":1}}`},
		"null removes a file unread": {Options{}, sources{`a.yaml: "{"`, `a.yaml: null`}, `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mergeJSON(yamlLayers(t, tc.sources...), tc.options)
			require.NoError(t, err)
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestConflicts(t *testing.T) {
	for name, tc := range map[string]struct {
		options Options
		sources []string
		path    string
		origins []int
	}{
		"values":               {Options{OnConflict: Fail}, []string{"db: {host: a}", "db: {port: 1}", "db: {host: b}"}, "/db/host", []int{0, 2}},
		"the first of several": {Options{OnConflict: Fail}, []string{"{a: 1, b: 1, c: 1, d: 1}", "{c: 2, d: 2, b: 2, a: 2}"}, "/c", []int{0, 1}},
		"a merged map":         {Options{OnConflict: Fail}, []string{"m: {a: 1}", "m: {b: 1}", "m: 1"}, "/m", []int{0, 1, 2}},
		"null":                 {Options{OnConflict: Fail}, []string{"a: 1", "a: null"}, "/a", []int{0, 1}},
		"replaced lists":       {Options{OnConflict: Fail}, []string{"l: [1]", "l: [2]"}, "/l", []int{0, 1}},
		"inside a keyed item":  {Options{OnConflict: Fail, Lists: ByKey}, []string{"l: [{name: A}, {name: B, v: 1}]", "l: [{name: B, v: 2}]"}, "/l/1/v", []int{0, 1}},
		"string over number":   {Options{Types: Strict}, []string{"a: 1", "a: '1'"}, "/a", []int{0, 1}},
		"list under map":       {Options{Types: Strict, OnConflict: FirstWins}, []string{"a: {}", "a: []"}, "/a", []int{0, 1}},
		"quoted on":            {Options{Types: Strict}, []string{"a: true", "a: 'on'"}, "/a", []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			// The error must not depend on the order of Go's maps.
			for range 20 {
				_, err := Merge(yamlLayers(t, tc.sources...), tc.options)
				failure := failureOf(t, err)
				require.Equal(t, document.Conflict, failure.Kind)
				require.Equal(t, tc.path, failure.Path.String())
				require.Equal(t, tc.origins, failure.Origins)
			}
		})
	}
}

func TestFields(t *testing.T) {
	for name, tc := range map[string]struct {
		options       Options
		sources, want []string
	}{
		"nothing":            {Options{}, nil, nil},
		"a run of overrides": {Options{}, []string{"{a: 1, b: [1]}", "a: 2", "a: 2"}, []string{"/a from 2 over [0 1]", "/b from 0"}},
		"first wins":         {Options{OnConflict: FirstWins}, []string{"a: 1", "a: 2"}, []string{"/a from 0 over [1]"}},
		"scalar over map":    {Options{}, []string{"m: {a: 1}", "m: {b: 1}", "m: 1"}, []string{"/m from 2 over [0 1]"}},
		"map over scalar":    {Options{}, []string{"m: 1", "m: {a: 1}", "m: {b: 1}"}, []string{"/m/a from 1 over [0]", "/m/b from 2"}},
		"removed":            {Options{}, []string{"{a: 1, m: {b: 1}}", "{a: null, m: {b: null}}"}, []string{"/m from 0"}},
		"joined list":        {Options{Lists: Union}, []string{"l: [a]", "l: [b, a]"}, []string{"/l/0 from 0 over [1]", "/l/1 from 1"}},
		"an unparsed file":   {Options{}, []string{"a.yaml: 'x: 1'"}, []string{"/a.yaml from 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := Merge(yamlLayers(t, tc.sources...), tc.options)
			require.NoError(t, err)
			assert.Equal(t, tc.want, describeFields(result))
		})
	}
}
