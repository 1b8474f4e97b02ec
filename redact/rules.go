package redact

// A rule is a kind of secret. The secret is one of the prefixes and what matches rest,
// or only rest's group named "secret". A prefix has at least three bytes.
type rule struct{ kind, prefixes, rest string }

const (
	alnum  = `[A-Za-z0-9]`
	token  = `[A-Za-z0-9_-]`
	hex    = `[a-f0-9]`
	base64 = `[A-Za-z0-9+/]`

	// assigned is what stands between a setting's name and its value.
	assigned = `\\?["']? *[=:] *\\?["']?`
	// keyGap is what stands between two lines of a private key: headers, and the line
	// numbers or file names that a tool adds. It never crosses a line of dashes.
	keyGap   = `(?:[^-]|-[^-]){0,160}?`
	keyLabel = `[ A-Z0-9]*PRIVATE KEY(?: BLOCK)?-----`
	// bearer has a digit or a capital past its first letter, as "Bearer authentication" has not.
	bearer = `(?:[A-Za-z0-9._~+/-]{7,}[A-Z0-9]|[A-Za-z0-9._~+/-]+[A-Z0-9][A-Za-z0-9._~+/-]{6}|[A-Za-z0-9]{20})[A-Za-z0-9._~+/-]*=*`
)

// rules are tried in order at each place, so the more particular comes first.
var rules = []rule{
	{"private-key", "-----BEGIN", keyLabel + `(?:` + keyGap + base64 + `{40,}=*)+(?:` + keyGap + `-{5,6}END` + keyLabel + `|\s+` + base64 + `+=*\z)?`},
	{"private-key", "AGE-SECRET-KEY-1", `[A-Z0-9]{58}`},
	{"url-password", "://", `[^\s/:"'<>\[\]\\]*:(?P<secret>[^\s/"'<>\\]+)@[A-Za-z0-9\[$]`},
	{"bearer", "Bearer bearer BEARER", ` +(?P<secret>` + bearer + `)`},
	{"basic-auth", "Authorization authorization", assigned + `Basic +(?P<secret>` + base64 + `{8,}=*)`},
	{"jwt", "eyJ", token + `{8,}\.ey` + token + `{8,}\.` + token + `{8,}`},
	{"oauth", "refresh_token access_token client_secret", `\\?" *: *\\?"(?P<secret>[A-Za-z0-9._~+/=-]{20,})`},

	{"anthropic", "sk-ant-", token + `{20,}`},
	{"openrouter", "sk-or-v1-", hex + `{64}`},
	{"openai", "sk-", token + `{20,}`},
	{"groq", "gsk_", alnum + `{40,}`},
	{"xai", "xai-", alnum + `{60,}`},
	{"perplexity", "pplx-", alnum + `{40,}`},
	{"replicate", "r8_", alnum + `{36,}`},
	{"huggingface", "hf_ api_org_", alnum + `{34,}`},

	{"aws", "AKIA ASIA ABIA ACCA", `[A-Z0-9]{16}\b`},
	{"aws", "aws_secret_access_key AWS_SECRET_ACCESS_KEY SecretAccessKey aws_session_token AWS_SESSION_TOKEN SessionToken",
		assigned + `(?P<secret>` + base64 + `{40,}=*)`},
	{"aws", "ABSK bedrock-api-key-", base64 + `{100,}=*`},
	{"azure", "AccountKey= SharedAccessKey=", `(?P<secret>` + base64 + `{43,}=*)`},
	{"google", "AIza", token + `{35,}`},
	{"google", "ya29. GOCSPX-", `[A-Za-z0-9._-]{27,}` + token},
	{"alibaba", "LTAI", alnum + `{20}\b`},
	{"digitalocean", "dop_v1_ doo_v1_ dor_v1_", hex + `{64}`},
	{"databricks", "dapi", hex + `{32}(?:-[0-9])?\b`},
	{"fly", "fo1_ fm1a_ fm1r_ fm2_", `[A-Za-z0-9+/_-]{43,}=*`},
	{"heroku", "HRKU-", token + `{36,}`},
	{"supabase", "sbp_ sb_secret_", token + `{30,}`},
	{"planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", `[A-Za-z0-9=._-]{32,}`},
	{"tailscale", "tskey-", token + `{24,}`},
	{"scalingo", "tk-us-", token + `{48}`},
	{"cloudflare", "v1.0-", hex + `{24}-` + hex + `{146}`},
	{"terraform", ".atlasv1.", `(?P<secret>[A-Za-z0-9_=-]{60,})`},
	{"openshift", "sha256~", token + `{43}`},

	{"github", "ghp_ gho_ ghu_ ghs_ ghr_", alnum + `{36,}`},
	{"github", "github_pat_", `\w{40,}`},
	{"gitlab", "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- gloas- glagent- glsoat- GR1348941", token + `{20,}(?:\.[a-z0-9]{2,9}){0,2}`},
	{"npm", "npm_", alnum + `{36,}`},
	{"pypi", "pypi-Ag", token + `{50,}`},
	{"rubygems", "rubygems_", hex + `{48}`},
	{"docker", "dckr_pat_ dckr_oat_", token + `{27,}`},
	{"artifactory", "AKCp cmVmd", alnum + `{59,}`},
	{"atlassian", "ATATT3", `[A-Za-z0-9_=-]{100,}`},
	{"clojars", "CLOJARS_", alnum + `{60}`},
	{"prefect", "pnu_", alnum + `{36}`},
	{"infracost", "ico-", alnum + `{32}\b`},
	{"readme", "rdme_", alnum + `{70}`},
	{"harness", "pat. sat.", token + `{22}\.` + alnum + `{24}\.` + alnum + `{20}`},
	{"pulumi", "pul-", hex + `{40}`},
	{"sourcegraph", "sgp_", `\w{40,}`},

	{"steno", "steno_", `[A-Z2-7]{26}\b`},
	{"vault", "hvs. hvb. hvr.", token + `{24,}`},
	{"doppler", "dp.pt. dp.st. dp.sa. dp.ct.", `(?:[a-z0-9_-]+\.)?` + alnum + `{40,}`},
	{"1password", "ops_eyJ", `[A-Za-z0-9+/_-]{100,}=*`},
	{"1password", "A3-", `[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}`},

	{"slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xoxe.xoxp- xoxe.xoxb- xapp-", `[0-9][A-Za-z0-9-]{10,}`},
	{"slack", "hooks.slack.com/", `[a-z]+/(?P<secret>[A-Za-z0-9/]{40,})`},
	{"discord", "discord.com/api/webhooks/", `[0-9]+/(?P<secret>` + token + `{60,})`},
	{"stripe", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", alnum + `{10,}`},
	{"shopify", "shpat_ shpca_ shppa_ shpss_", `[a-fA-F0-9]{32}`},
	{"square", "sq0atp- sq0csp-", token + `{22,}`},
	{"flutterwave", "FLWSECK_TEST- FLWSECK-", `[a-h0-9]{12,}(?:-X)?`},
	{"duffel", "duffel_test_ duffel_live_", `[A-Za-z0-9_=-]{43}`},
	{"easypost", "EZAK EZTK", alnum + `{54}`},
	{"shippo", "shippo_live_ shippo_test_", hex + `{40}`},
	{"adobe", "p8e-", alnum + `{32}`},
	{"frameio", "fio-u-", `[A-Za-z0-9_=-]{64}`},
	{"sendgrid", "SG.", token + `{16,32}\.` + token + `{32,}`},
	{"brevo", "xkeysib-", hex + `{64}-` + alnum + `{16}`},
	{"linear", "lin_api_", alnum + `{40}`},
	{"notion", "ntn_", alnum + `{40,}`},
	{"postman", "PMAK-", hex + `{24}-` + hex + `{34}`},
	{"grafana", "glc_ glsa_ eyJrIjoi", `[A-Za-z0-9+/_]{32,}=*`},
	{"sentry", "sntrys_ sntryu_", `[A-Za-z0-9+/=_]{60,}`},
	{"newrelic", "NRAK- NRII-", token + `{27,}`},
	{"dynatrace", "dt0c01.", alnum + `{24}\.` + alnum + `{64}`},
}

// credentials are the names of JSON members whose value is a secret whatever its
// shape, in lower case and without "_" or "-".
var credentials = map[string]bool{
	"accesstoken": true, "refreshtoken": true, "idtoken": true, "authtoken": true, "bearertoken": true,
	"experimentalbearertoken": true, "apikey": true, "xapikey": true, "openaiapikey": true, "clientsecret": true,
	"password": true, "authorization": true,
}
