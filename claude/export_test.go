package claude

var ParseAddress = parseAddress
