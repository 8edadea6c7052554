package server

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"k8s.io/apiserver/pkg/server/mux"
)

const (
	longestProfile = 10 * time.Minute
	// profileWriteGrace is how long after a profile's end its client may take to read it.
	profileWriteGrace = time.Minute
)

// installProfiling stands in for EnableProfiling, which also installs /debug/flags. That could raise
// the log level to where Secrets are logged.
func installProfiling(paths *mux.PathRecorderMux) {
	paths.UnlistedHandle("/debug/pprof", http.RedirectHandler("/debug/pprof/", http.StatusFound))
	paths.UnlistedHandlePrefix("/debug/pprof/", profile(pprof.Index))
	paths.UnlistedHandle("/debug/pprof/profile", profile(pprof.Profile))
	paths.UnlistedHandle("/debug/pprof/trace", profile(pprof.Trace))
}

// profile lets serve give only call stacks and counts, and gives it the time that the client asks for.
func profile(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if debug := cmp.Or(req.FormValue("debug"), "0"); debug != "0" && debug != "1" {
			http.Error(w, "debug must be 0 or 1: higher levels print the arguments of functions, which may be secret", http.StatusBadRequest)
			return
		}
		seconds, err := strconv.ParseUint(cmp.Or(req.FormValue("seconds"), "30"), 10, 16)
		duration := time.Duration(seconds) * time.Second
		if err != nil || duration == 0 || duration > longestProfile {
			http.Error(w, fmt.Sprintf("seconds must be a whole number from 1 to %.0f", longestProfile.Seconds()), http.StatusBadRequest)
			return
		}
		if err := http.NewResponseController(w).SetWriteDeadline(time.Now().Add(duration + profileWriteGrace)); err != nil {
			http.Error(w, "cannot extend the write deadline: "+err.Error(), http.StatusInternalServerError)
			return
		}
		serve(w, req)
	})
}
