// Package adapters holds what the adapters for frameworks and SDKs share.
//
// The adapters are in the folders beside this file: httpclient for any SDK that speaks
// HTTP, eino and fantasy. Each wraps the model of one conversation, and takes Options.
//
// To adapt another framework, write a Format for its messages, and pass
// each of its requests to Conversation.Call or Conversation.Begin.
package adapters
