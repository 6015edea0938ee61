// Package inspect warns of data that a kernel would fit badly.
package inspect
