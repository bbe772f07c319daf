package httpapi

import (
	"context"

	"github.com/ctxbench/ctxbench/internal/provider"
)

// Parse reads the body of a request to one of the APIs messages, chat and responses, as the handler would, and does not answer it.
func (h *Handler) Parse(ctx context.Context, api string, data []byte) (*provider.Request, *provider.Failure) {
	body, f := Decode(data)
	if f != nil {
		return nil, f
	}
	format := map[string]wireFormat{"messages": messagesAPI{}, "chat": chatAPI{}, "responses": responsesAPI{}}[api]
	reading := h.newReader(ctx, format)
	return &reading.Request, format.read(body, reading)
}
