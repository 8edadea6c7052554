// Package format reads and writes the files that ConfigMaps and Secrets hold.
// A value written in the format that it was read from keeps its spelling; in
// any other it keeps its meaning, or is refused. Every error is a
// *document.Error, with Line and Path relative to the file.
package format

import (
	"path"
	"strings"

	"github.com/kubemirage/kubemirage/internal/document"
)

// Format names a file format as the API does.
type Format string

// The formats.
const (
	YAML         Format = "YAML"
	JSON         Format = "JSON"
	TOML         Format = "TOML"
	Properties   Format = "Properties"
	Dotenv       Format = "Dotenv"
	DockerConfig Format = "DockerConfig"
	PEM          Format = "PEM"
	// Text is one opaque string. A map or list is written to it as JSON.
	Text Format = "Text"
)

// ForName returns the format that a key's name implies.
func ForName(key string) Format {
	name := strings.ToLower(key)
	if name == ".dockerconfigjson" {
		return DockerConfig
	}
	switch path.Ext(name) {
	case ".yaml", ".yml":
		return YAML
	case ".json":
		return JSON
	case ".toml":
		return TOML
	case ".properties":
		return Properties
	case ".env":
		return Dotenv
	default:
		return Text
	}
}

// Parse reads a file, which may not exceed maxBytes once its aliases are
// expanded. It returns nil for a file that has no content.
func (f Format) Parse(content string, maxBytes int) (*document.Value, error) {
	if f == Text {
		return document.NewString(content), nil
	}
	text, err := f.Decode(content)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n" // The parsers rely on it.
	}
	value, err := f.parse(text, maxBytes)
	switch {
	case err != nil:
		return nil, withHint(text, err)
	case value == nil || value.Kind() == document.Null:
		return nil, nil
	case value.Size() > maxBytes:
		return nil, document.TooLarge(maxBytes)
	}
	return value, nil
}

func (f Format) parse(text string, maxBytes int) (*document.Value, *document.Error) {
	switch f {
	case YAML:
		return parseYAML(text, maxBytes)
	case JSON:
		return parseJSONFile(text)
	case TOML:
		return parseTOML(text)
	case Properties:
		return parseProperties(text)
	case Dotenv:
		return parseDotenv(text)
	case DockerConfig:
		return parseDockerConfig(text)
	case PEM:
		return parsePEM(text)
	default:
		return nil, &document.Error{Kind: document.ParseError, Summary: "the format is unknown", Detail: string(f)}
	}
}

// Write returns value as a file of at most maxBytes.
func (f Format) Write(value *document.Value, maxBytes int) (string, error) {
	return write(value, maxBytes, f.write)
}

func (f Format) write(out *output, value *document.Value) *document.Error {
	switch f {
	case YAML:
		return writeYAML(out, value)
	case JSON:
		return writeJSONFile(out, value)
	case TOML:
		return writeTOML(out, value)
	case Properties:
		return writeProperties(out, value)
	case Dotenv:
		return writeDotenv(out, value)
	case DockerConfig:
		return writeDockerConfig(out, value)
	case PEM:
		return writePEM(out, value)
	case Text:
		return writeText(out, value)
	default:
		return unwritable("the format is unknown")
	}
}

func writeText(out *output, value *document.Value) *document.Error {
	if value.IsScalar() {
		out.add(value.PlainText())
		return nil
	}
	return jsonWriter{output: out}.value(value, 0)
}
