// Package sdktest tests package httpclient with the providers' own SDKs. It is a module of its own, so that no user depends on them.
package sdktest
