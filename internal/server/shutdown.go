package server

import "net/http"

// withReconnect asks each client to connect anew once stopping is closed. The aggregator keeps one connection
// for all its requests, and would otherwise go on using it after the Service has dropped this replica.
// Requests that are under way, watches too, carry on.
func withReconnect(next http.Handler, stopping <-chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		select {
		case <-stopping:
			w.Header().Set("Connection", "close") // in HTTP/2, this sends GOAWAY
		default:
		}
		next.ServeHTTP(w, req)
	})
}
