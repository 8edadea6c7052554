package format

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubemirage/kubemirage/internal/document"
)

func withTagDirectives(count int) string {
	return lines(count, func(i int) string { return fmt.Sprintf("%%TAG !e%d! !a", i) }) + "---\na: 1"
}

// The files are all large: on a small one regexp takes 32 KiB for each match
// from a pool, which the race detector empties at random.
func TestALongTagDirectiveIsRefusedBeforeItIsCopied(t *testing.T) {
	file := "%TAG\t!e!  !" + strings.Repeat("x", 20_000) + "\n---\n" + strings.Repeat("- !e!a 1\n", 200)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"first":            file,
		"byte order mark":  byteOrderMark + file,
		"UTF-16":           utf16,
		"CRLF":             "# a\r\n" + file,
		"CR":               "# a\r" + file,
		"NEL":              "# a\u0085" + file,
		"LS":               "# a\u2028" + file,
		"PS":               "# a\u2029" + file,
		"a later document": "a: 1\n...\n" + file,
		"many":             withTagDirectives(10_000),
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			allocated := allocatedBy(func() { _, err = YAML.Parse(text, document.MaxBytes) })
			assert.Equal(t, document.LimitExceeded, failureOf(t, err).Kind)
			assert.Less(t, allocated, uint64(1<<20))
		})
	}
}

func TestAFileMayHaveAHundredTagDirectives(t *testing.T) {
	assert.NotNil(t, mustParse(t, YAML, withTagDirectives(100)).Get("a"))

	_, err := YAML.Parse(withTagDirectives(101), document.MaxBytes)
	failure := failureOf(t, err)
	assert.Equal(t, document.LimitExceeded, failure.Kind)
	assert.Equal(t, 101, failure.Line)
}

func TestOrdinaryTagDirectivesAreRead(t *testing.T) {
	long := strings.Repeat("x", 1000)
	value := mustParse(t, YAML, "%TAG !e! !my- # "+long+"\n---\na: !e!b 1\ntext: |\n  %TAG !e! !"+long+"\n")
	assert.Equal(t, "!my-b", value.Get("a").ApplicationTag())
}

func TestTagsAreBoundedAndCounted(t *testing.T) {
	for _, place := range []string{"%s a", "%s [a]", "%s {a: b}", "{%s a: b}"} {
		tagged := func(length int) string { return fmt.Sprintf(place, "!"+strings.Repeat("t", length-1)) }
		assert.Equal(t, mustParse(t, YAML, fmt.Sprintf(place, "")).Size()+256, mustParse(t, YAML, tagged(256)).Size(), place)
		for _, text := range []string{tagged(257), "- &a " + tagged(256) + "\n" + strings.Repeat("- *a\n", 5000)} {
			_, err := YAML.Parse(text, document.MaxBytes)
			assert.Equal(t, document.LimitExceeded, failureOf(t, err).Kind, place)
		}
	}
}
