package format

import (
	"encoding/base64"
	"encoding/pem"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

const (
	beginCertificate = "-----BEGIN CERTIFICATE-----"
	endCertificate   = "-----END CERTIFICATE-----"
)

// parsePEM returns a list of certificates, each in the standard layout. It does
// not use pem.Decode, which skips a damaged block in silence.
func parsePEM(text string) (*document.Value, *document.Error) {
	var certificates []*document.Value
	var body strings.Builder
	var number, beganOn, firstOtherText int
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		// The rest of an END line counts: `cat` puts the next BEGIN there if a
		// file lacks its final newline.
		if rest, ends := strings.CutPrefix(line, endCertificate); ends && beganOn > 0 {
			der, err := base64.StdEncoding.DecodeString(body.String())
			if err != nil || len(der) == 0 {
				return nil, malformed(beganOn, "a certificate is not valid base64", "")
			}
			certificates = append(certificates, document.NewBytes(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
			body.Reset()
			line, beganOn = rest, 0
		}
		line = strings.TrimLeft(line, byteOrderMark)
		isMarker := strings.Contains(line, "-----BEGIN") || strings.Contains(line, "-----END")
		switch {
		case isMarker && strings.Contains(line, "PRIVATE KEY"):
			return nil, malformed(number, "the format PEM refuses a private key; select only the keys that hold certificates", "")
		case isMarker && beganOn > 0:
			return nil, malformed(beganOn, "a certificate has no END line", "")
		case line == beginCertificate:
			beganOn = number
		case beganOn > 0:
			body.WriteString(line)
		case line == "" || line[0] == '#':
		case isMarker:
			return nil, malformed(number, "the format PEM holds only whole CERTIFICATE blocks", "")
		case firstOtherText == 0:
			firstOtherText = number
		}
	}
	switch {
	case beganOn > 0:
		return nil, malformed(beganOn, "a certificate has no END line", "")
	case len(certificates) > 0:
		// Other text is ignored, since openssl prints a description beside each certificate.
		return document.NewList(certificates), nil
	case firstOtherText > 0:
		return nil, malformed(firstOtherText, "the file holds no PEM certificate", "")
	}
	return nil, nil
}

// writePEM leaves out duplicates. It parses each item again, so that a private key is refused even if it comes
// from an expression or an inline source.
func writePEM(out *output, bundle *document.Value) *document.Error {
	items := bundle.Items()
	if bundle.Kind() != document.List {
		items = []*document.Value{bundle}
	}
	written := map[string]bool{}
	for _, item := range items {
		if item.Kind() != document.String {
			return unwritable("a PEM file must be text, or a list of texts")
		}
		if err := out.check(item); err != nil {
			return err
		}
		certificates, err := parsePEM(item.Text())
		if err != nil {
			return unwritable(err.Summary)
		}
		if certificates == nil {
			continue
		}
		for _, certificate := range certificates.Items() {
			if !written[certificate.Text()] {
				written[certificate.Text()] = true
				out.add(certificate.Text())
			}
		}
	}
	return nil
}
