package stenotest

// Patience lets a test of a sink that hangs end sooner.
var Patience = &patience
