package format

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"
)

var (
	decimalNumber = regexp.MustCompile(`^([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)
	radixInteger  = regexp.MustCompile(`^0([xX][0-9a-fA-F]+|[oO]?[0-7]+|[bB][01]+)$`)
)

// maxRadixDigits bounds conversion to decimal, which is not linear.
const maxRadixDigits = 1024

// jsonNumber respells a finite YAML or TOML number as JSON, changing no more
// than JSON requires: 1.10 stays, +1_000 is 1000, and 0644 is 420.
func jsonNumber(token string) (string, bool) {
	if isPlainInteger(token) {
		return token, true
	}
	unsigned := strings.ReplaceAll(token, "_", "")
	sign := ""
	if strings.HasPrefix(unsigned, "-") {
		sign, unsigned = "-", unsigned[1:]
	} else {
		unsigned = strings.TrimPrefix(unsigned, "+")
	}
	if radixInteger.MatchString(unsigned) {
		if len(unsigned) > maxRadixDigits {
			return "", false
		}
		integer, ok := new(big.Int).SetString(sign+unsigned, 0)
		return integer.String(), ok
	}
	parts := decimalNumber.FindStringSubmatch(unsigned)
	if parts == nil || parts[1] == "" && len(parts[2]) < 2 {
		return "", false
	}
	whole, fraction, exponent := cmp.Or(strings.TrimLeft(parts[1], "0"), "0"), parts[2], parts[3]
	if fraction == "." {
		fraction = ".0"
	}
	return sign + whole + fraction + exponent, true
}

func isPlainInteger(token string) bool {
	return token == "0" || token != "" && token[0] != '0' && strings.Trim(token, "0123456789") == ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
