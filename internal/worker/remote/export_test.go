package remote

// Silence lets a test wait less for a silent end.
var Silence = &silence
