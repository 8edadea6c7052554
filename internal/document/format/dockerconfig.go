package format

import "github.com/kubemirage/kubemirage/internal/document"

const notDockerConfig = `a Docker config must be a JSON object whose "auths" maps registries to objects`

// ReplacesWhole reports whether the map at path, within a file, must not be merged key by key. That is so for
// a registry's login: one source's user name with another's password would not work.
func (f Format) ReplacesWhole(path document.Pointer) bool {
	return f == DockerConfig && len(path) == 2 && path[0] == "auths"
}

func parseDockerConfig(text string) (*document.Value, *document.Error) {
	config, err := parseJSONFile(text)
	if config != nil && !isDockerConfig(config) {
		return nil, malformed(0, notDockerConfig, "")
	}
	return config, err
}

func writeDockerConfig(out *output, config *document.Value) *document.Error {
	if !isDockerConfig(config) {
		return unwritable(notDockerConfig)
	}
	return jsonWriter{output: out}.value(config, 0)
}

func isDockerConfig(config *document.Value) bool {
	isMapOrNull := func(v *document.Value) bool { return v.Kind() == document.Map || v.Kind() == document.Null }
	auths := config.Get("auths")
	if auths == nil {
		return config.Kind() == document.Map
	}
	for _, registry := range auths.Members() {
		if !isMapOrNull(registry.Value) {
			return false
		}
	}
	return isMapOrNull(auths)
}
