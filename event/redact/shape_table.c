/* The lengths are lower bounds, often below the vendor's own, so that a key is still found when it
 * was cut short or its vendor has lengthened it. A short or common prefix asks for an unbroken run
 * of letters and digits, which a name made of words does not have. */
#include "event/redact/shape_table.h"

#include <glib.h>

#define ALNUM(least) "[A-Za-z0-9]{" #least ",}+"
#define WORD(least) "[\\w-]{" #least ",}+"
#define DOTTED(least) "[\\w.-]{" #least ",}+"
#define BASE64(least) "[\\w+/=-]{" #least ",}+"
#define EXACT(count) "[A-Za-z0-9]{" #count "}(?![A-Za-z0-9])"
#define EXACT_WORD(count) "[\\w-]{" #count "}(?![\\w-])"
#define PORT "\\.?(?::443)?"
#define PATH(least) "\\K[\\w/@%=-]{" #least ",}+"
#define NOT_WORDS \
    "(?=[\\w-]{0,48}?(?:[A-Z]{2}|\\d[A-Za-z]\\w?\\d|[a-z0-9]{12}(?<![a-z]{12})|[a-z]{20}))"
#define NOT_ONE_NAME \
    "(?!(?=\\w{0,40}?[a-z]{8})[A-Za-z]{0,64}+\\d{0,8}+[A-Za-z]{0,64}+(?![A-Za-z0-9]))"
#define NOT_A_FILE "(?![A-Z][a-z]{2,15}+[\\w-]{0,12}+\\.[a-z]{2,4}+(?![\\w.]))"
#define NO_WORD_AMONG(count) "(?![\\w-]{0," #count "}?(?<=[_-])[A-Za-z][a-z]{3,}+(?![A-Za-z0-9]))"
#define GENERATED NOT_ONE_NAME "(?:[A-Za-z0-9]{17,}+[\\w/-]*+|[0-9a-f-]{36})(?:(?!\\.\\w)|\\K)"
#define QUOTED "(?:'\\K(?:[^'\\\\]++|''|\\\\.)++|\"\\K(?:[^\"\\\\]++|\\\\.)++)"
#define BARE "\\K[^\\s\"';|][^\\s\";|]*+"
#define USER_AND_PASSWORD " ?=? ?\\([\"'][^\"']{0,128}+[\"'], ?" QUOTED
#define DISCORD "[MNO][\\w-]{22,27}\\.[\\w-]{6,7}\\.[\\w-]{27,}+"

const struct shape shapes[] = {
    /* Private keys. */
    { "-----BEGIN", SHAPE_ANYWHERE,
      "(?i)[\\w -]{0,40}?PRIVATE KEY[A-Z ]{0,8}-----(?s:.*?)(?:-----END[\\w "
      "]{1,48}-----|\\z)" },
    { "---- BEGIN SSH2", SHAPE_ANYWHERE,
      "[A-Z ]{0,16}PRIVATE KEY(?s:.*?)(?:---- END[\\w ]{1,48}----|\\z)" },
    { "PuTTY-User-Key-File-", SHAPE_ANYWHERE, "\\d:(?s:.*?)(?:Private-MAC: \\w++|\\z)" },
    { "LS0tLS1CRUdJTi", SHAPE_ANYWHERE,
      "[A-Za-z0-9]{0,16}(?:UklWQVRF|SSVZBVEU|UFJJVkFU)" BASE64(16) }, /* PEM in base64 */
    { "AGE-SECRET-KEY-", SHAPE_ANYWHERE, "(?:PQ-)?1" ALNUM(32) },

    /* JSON Web Tokens, also encrypted or in base64. */
    { "eyJ", SHAPE_WORD_START, "[\\w-]{4,}+(?:(?:\\.[\\w-]*+){2}(?:(?:\\.[\\w-]++){2})?|\\K)" },
    { "eyJ", SHAPE_ANYWHERE, "[\\w-]{7,}+(?:\\.eyJ[\\w-]*+\\.[\\w-]*+|\\K)" },
    { "ZXlK", SHAPE_WORD_START, BASE64(60) },

    /* Model vendors and the tools of agents. */
    { "sk-", SHAPE_WORD_START,
      "(?:ant|proj|svcacct|admin|service|None|or-v1|lf)-" NOT_WORDS WORD(
          16) }, /* Anthropic, OpenAI */
    { "sk-", SHAPE_WORD_START,
      "(?:[a-z0-9]{1,8}-){0,2}[A-Za-z0-9]{20}[\\w-]*+" }, /* and many others */
    { "sk-", SHAPE_WORD_START,
      "(?=[\\w-]{0,20}?[A-Z])" NO_WORD_AMONG(22) EXACT_WORD(22) }, /* LiteLLM */
    { "sk-", SHAPE_ANYWHERE, "ant-[a-z]{3,5}\\d\\d-" WORD(16) },
    { "sk-", SHAPE_ANYWHERE, "(?:proj|svcacct|admin|or-v1)-" NOT_WORDS WORD(40) },
    { "sk-", SHAPE_ANYWHERE, "(?=[a-z0-9]{0,24}[A-Z])" EXACT(48) },
    { "T3BlbkFJ", SHAPE_INSIDE, "[A-Za-z0-9]{28,}+" },  /* OpenAI */
    { "sk_", SHAPE_WORD_START, "(?:car_)?" ALNUM(32) }, /* ElevenLabs, Cartesia */
    { "ABSK", SHAPE_WORD_START, BASE64(60) },           /* Amazon Bedrock */
    { "bedrock-api-key-", SHAPE_ANYWHERE, "[A-Za-z0-9]{24}" BASE64(0) },
    { "AIza", SHAPE_ANYWHERE, WORD(30) },        /* Google */
    { "aiza", SHAPE_WORD_START, "sy" WORD(33) }, /* in a host */
    { "AQ.", SHAPE_WORD_START, "Ab" WORD(30) },
    { "gsk_", SHAPE_ANYWHERE, ALNUM(32) },                                          /* Groq */
    { "xai-", SHAPE_ANYWHERE, "(?:token-)?(?:\\w{80}|[A-Za-z0-9]{40})\\w*+" },      /* xAI */
    { "pplx-", SHAPE_ANYWHERE, ALNUM(32) },                                         /* Perplexity */
    { "csk-", SHAPE_WORD_START, ALNUM(32) },                                        /* Cerebras */
    { "nvapi-", SHAPE_ANYWHERE, WORD(32) },                                         /* NVIDIA */
    { "r8_", SHAPE_WORD_START, "(?=[a-z0-9_-]{0,29}[A-Z]|[a-z0-9]{30})" WORD(30) }, /* Replicate */
    { "fw_", SHAPE_WORD_START, ALNUM(22) },                                         /* Fireworks */
    { "tgp_v1_", SHAPE_ANYWHERE, WORD(30) },                                        /* Together */
    { "esecret_", SHAPE_ANYWHERE, ALNUM(20) },                                      /* Anyscale */
    { "pa-", SHAPE_WORD_START, "(?=[a-z0-9_-]{0,32}[A-Z])" EXACT_WORD(43) },        /* Voyage */
    { "hf_", SHAPE_WORD_START, ALNUM(30) }, /* Hugging Face */
    { "hf_", SHAPE_ANYWHERE, EXACT(34) },
    { "api_org_", SHAPE_ANYWHERE, ALNUM(30) },
    { "jina_", SHAPE_WORD_START, "[A-Za-z0-9]{24}" WORD(8) }, /* Jina */
    { "lsv2_", SHAPE_ANYWHERE, "(?:pt|sk)_" WORD(24) },       /* LangSmith */
    { "ls__", SHAPE_WORD_START, ALNUM(32) },
    { "pcsk_", SHAPE_ANYWHERE, WORD(32) },                                 /* Pinecone */
    { "tvly-", SHAPE_ANYWHERE, "(?:dev-|prod-)?[A-Za-z0-9]{5}" WORD(19) }, /* Tavily */
    { "fc-", SHAPE_WORD_START, EXACT(32) },                                /* Firecrawl */
    { "llx-", SHAPE_WORD_START, ALNUM(40) },                               /* LlamaCloud */
    { "wandb_v1_", SHAPE_ANYWHERE, WORD(32) },                             /* Weights & Biases */
    { "e2b_", SHAPE_WORD_START, ALNUM(40) },                               /* E2B */
    { "rpa_", SHAPE_WORD_START, ALNUM(40) },                               /* RunPod */

    /* Clouds. */
    { "AKIA", SHAPE_WORD_START, "[A-Z0-9]{16,}+" }, /* AWS */
    { "AKIA", SHAPE_ANYWHERE, "[A-Z0-9]{16}(?![A-Z0-9])" },
    { "akia", SHAPE_WORD_START, EXACT(16) }, /* in a host */
    { "ASIA", SHAPE_WORD_START, "[A-Z0-9]{16}(?![A-Z0-9])" },
    { "ABIA", SHAPE_WORD_START, "[A-Z0-9]{16}(?![A-Z0-9])" },
    { "ACCA", SHAPE_WORD_START, "[A-Z0-9]{16}(?![A-Z0-9])" },
    { "A3T", SHAPE_WORD_START, "[A-Z0-9]{17}(?![A-Z0-9])" },
    { "IQoJb3JpZ2lu", SHAPE_ANYWHERE, BASE64(40) }, /* their session tokens */
    { "FwoGZXIvYXdz", SHAPE_ANYWHERE, BASE64(40) },
    { "da2-", SHAPE_WORD_START, EXACT(26) },
    { "amzn.mws.", SHAPE_ANYWHERE, WORD(36) },
    { "ya29.", SHAPE_ANYWHERE, DOTTED(20) }, /* Google */
    { "GOCSPX-", SHAPE_ANYWHERE, WORD(20) },
    { "1//0", SHAPE_WORD_START, WORD(40) },
    { "Q~", SHAPE_INSIDE, "[\\w.~-]{3}\\dQ~[\\w.~-]{31,}+" }, /* Azure */
    { "JQQJ9", SHAPE_INSIDE, "[A-Za-z0-9]{52,}+=*+" },
    { "AzSe", SHAPE_INSIDE, "[A-Za-z0-9]{52,}+=*+" },
    { "LTAI", SHAPE_WORD_START, ALNUM(16) },                  /* Alibaba */
    { "AKID", SHAPE_WORD_START, EXACT(32) },                  /* Tencent */
    { "do", SHAPE_WORD_START, "[opr]_v1_" ALNUM(30) },        /* DigitalOcean */
    { "AVNS_", SHAPE_ANYWHERE, WORD(16) },                    /* Aiven */
    { "v1.0-", SHAPE_WORD_START, "[a-f0-9]{24}-" ALNUM(64) }, /* Cloudflare */
    { "cf", SHAPE_WORD_START, "(?:k|ut|at)_" ALNUM(40) },
    { "HRKU-", SHAPE_ANYWHERE, WORD(32) },  /* Heroku */
    { "fo1_", SHAPE_WORD_START, WORD(43) }, /* Fly.io */
    { "fm", SHAPE_WORD_START, "(?:1[ar]|2)_" BASE64(64) },
    { "vc", SHAPE_WORD_START, "[piark]_" ALNUM(20) }, /* Vercel */
    { "nfp_", SHAPE_WORD_START, ALNUM(32) },          /* Netlify */
    { "rnd_", SHAPE_WORD_START, EXACT(28) },          /* Render */
    { "tk-us-", SHAPE_ANYWHERE, WORD(48) },           /* Scalingo */
    { "AQVN", SHAPE_WORD_START, WORD(35) },           /* Yandex */
    { "t1.", SHAPE_WORD_START, "[\\w-]{32,256}+=*+\\.[\\w-]{86}=*+" },
    { "sha256~", SHAPE_ANYWHERE, WORD(43) }, /* OpenShift */
    { "tskey-", SHAPE_ANYWHERE, WORD(20) },  /* Tailscale */
    { "dnkey-", SHAPE_ANYWHERE, WORD(40) },  /* Defined Networking */

    /* Stores of secrets. */
    { "hv", SHAPE_ANYWHERE, "[sbr]\\." WORD(24) }, /* Vault */
    { "s.", SHAPE_WORD_START, "(?<![.]s[.])(?![A-Z]?[a-z]{3,}+(?:[A-Z][a-z]++)*+\\b)" EXACT(24) },
    { "/auth/token/", SHAPE_ANYWHERE, "(?:lookup|renew|revoke)(?:-orphan)?/\\K[\\w.-]{8,}+" },
    { ".atlasv1.", SHAPE_INSIDE, "[A-Za-z0-9]{14}\\.atlasv1\\." WORD(40) }, /* Terraform */
    { "ops_", SHAPE_ANYWHERE, "ey" BASE64(60) },                            /* 1Password */
    { "A3-", SHAPE_WORD_START, "[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}\\b" },
    { "dp.", SHAPE_WORD_START,
      "(?:pt|ct|st|sa|said|scim|audit)\\.(?:[\\w-]{2,35}\\.)?" ALNUM(40) }, /* Doppler */
    { "pul-", SHAPE_WORD_START, ALNUM(40) },                                /* Pulumi */

    /* Code, builds and packages. */
    { "gh", SHAPE_ANYWHERE, "[pousr]_[A-Za-z0-9]{20,}+|s_\\d{1,12}_eyJ" DOTTED(20) }, /* GitHub */
    { "github_pat_", SHAPE_ANYWHERE, "\\w{22,}+" },
    { "gl", SHAPE_ANYWHERE,
      "(?:pat|rt|rtr|dt|ptt|cbt|ffct|ft|imt|agent|oas|soat|wt)-[\\w-]{20,}+(?:(?:\\.\\w\\w)?\\."
      "[a-z0-9]{9}\\b)?" }, /* GitLab */
    { "GR1348941", SHAPE_ANYWHERE, WORD(20) },
    { "AT", SHAPE_WORD_START, "(?:ATT|CTT)3[\\w=-]{40,}+|BB" ALNUM(28) }, /* Atlassian */
    { "BBDC-", SHAPE_ANYWHERE, BASE64(32) },
    { "dckr_", SHAPE_ANYWHERE, "[po]at_" WORD(20) }, /* Docker */
    { "npm_", SHAPE_ANYWHERE, ALNUM(30) },
    { "pypi-", SHAPE_ANYWHERE, "AgE" WORD(30) },
    { "rubygems_", SHAPE_ANYWHERE, ALNUM(40) },
    { "CLOJARS_", SHAPE_ANYWHERE, ALNUM(40) },
    { "cio", SHAPE_WORD_START, "(?=[a-z]{0,24}[A-Z0-9])" EXACT(32) }, /* crates.io */
    { "oy2", SHAPE_WORD_START, EXACT(43) },                           /* NuGet */
    { "AKC", SHAPE_WORD_START, "p" ALNUM(60) },                       /* Artifactory */
    { "cmVmd", SHAPE_WORD_START, ALNUM(55) },
    { "CCI", SHAPE_WORD_START, "(?:PAT|PRJ)_" WORD(40) },                          /* CircleCI */
    { "bk", SHAPE_WORD_START, "(?:ua|aa|ct)_" ALNUM(40) },                         /* Buildkite */
    { "API-", SHAPE_WORD_START, "[A-Z0-9]{26,}+\\b" },                             /* Octopus */
    { "at.", SHAPE_INSIDE, "[ps]at\\.[\\w-]{22}\\.[A-Za-z0-9]{24}\\." ALNUM(20) }, /* Harness */
    { "eyJ0eXAiOiAiVENWMiJ9", SHAPE_ANYWHERE, DOTTED(20) },                        /* TeamCity */
    { "sq", SHAPE_WORD_START,
      "[upa]_[A-Za-z0-9]{40,}+|0(?:atp|csp)-" WORD(22) },      /* Sonar, Square */
    { "sgp_", SHAPE_WORD_START, "(?:\\w{5,16}_)?" ALNUM(40) }, /* Sourcegraph */
    { "PMAK-", SHAPE_ANYWHERE, WORD(40) },                     /* Postman */
    { "ico-", SHAPE_WORD_START, EXACT(32) },                   /* Infracost */
    { "pnu_", SHAPE_WORD_START, ALNUM(32) },                   /* Prefect */
    { "rdme_", SHAPE_ANYWHERE, ALNUM(40) },                    /* ReadMe */
    { "odt_", SHAPE_WORD_START, ALNUM(32) },                   /* Dependency-Track */
    { "hawk.", SHAPE_WORD_START, "[\\w-]{20}\\." WORD(20) },   /* StackHawk */

    /* Data and monitoring. */
    { "dapi", SHAPE_WORD_START,
      "[A-Za-z0-9]{32}(?<![a-z]{12})(?:-\\d)?(?![A-Za-z0-9])" },   /* Databricks */
    { "pscale_", SHAPE_ANYWHERE, "(?:tkn|oauth|pw)_" DOTTED(32) }, /* PlanetScale */
    { "sb", SHAPE_WORD_START,
      "p_(?:oauth_|v0_)?[A-Za-z0-9]{40,}+|_secret_" WORD(20) },           /* Supabase */
    { "npg_", SHAPE_WORD_START, "(?=[a-z]{0,11}[A-Z0-9])" EXACT(12) },    /* Neon */
    { "4b1d", SHAPE_WORD_START, "(?=[a-f0-9]{0,37}[g-zA-Z])" EXACT(38) }, /* ClickHouse */
    { "pat", SHAPE_WORD_START, "[A-Za-z0-9]{14}\\." ALNUM(64) },          /* Airtable */
    { "glc_", SHAPE_ANYWHERE, BASE64(32) },                               /* Grafana */
    { "glsa_", SHAPE_ANYWHERE, "[A-Za-z0-9]{32}\\w*+" },
    { "eyJrIjoi", SHAPE_ANYWHERE, BASE64(40) },
    { "sntry", SHAPE_ANYWHERE, "[sua]_" BASE64(40) },              /* Sentry */
    { "NR", SHAPE_WORD_START, "(?:AK|AA|II|IQ|RA|JS)-" WORD(19) }, /* New Relic */
    { "NRAL", SHAPE_INSIDE, "[A-Za-z0-9]{36}NRAL" },
    { "px-", SHAPE_WORD_START, "(?:api|dep)-" WORD(36) },
    { "dt0", SHAPE_WORD_START, "[a-z]\\d\\d\\.[A-Za-z0-9]{8,128}+\\." ALNUM(64) }, /* Dynatrace */
    { "phx_", SHAPE_WORD_START, ALNUM(40) },                                       /* PostHog */
    { "_mmk", SHAPE_INSIDE, "[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk" },                /* MaxMind */

    /* Messages and documents. */
    { "xox", SHAPE_ANYWHERE, "(?:e\\.xox)?[abcdeoprs]-[A-Za-z0-9%-]{10,}+" }, /* Slack */
    { "xapp-", SHAPE_ANYWHERE, "\\d-[A-Za-z0-9-]{10,}+" },
    { "xapp-", SHAPE_WORD_START, "[A-Za-z0-9]{10}[A-Za-z0-9-]*+" },
    { ":A", SHAPE_INSIDE, "(?:bot)?\\K\\d{5,16}:A[\\w-]{30,}+" }, /* Telegram */
    { ".G", SHAPE_INSIDE, DISCORD },
    { ".X", SHAPE_INSIDE, DISCORD },
    { ".Y", SHAPE_INSIDE, DISCORD },
    { "SG.", SHAPE_ANYWHERE, "[\\w-]{16,32}\\." WORD(16) },       /* SendGrid */
    { "SK", SHAPE_WORD_START, "[0-9a-fA-F]{32}(?![A-Za-z0-9])" }, /* Twilio */
    { "key-", SHAPE_WORD_START, "(?<!-key-)" EXACT(32) },         /* Mailgun */
    { "-us", SHAPE_INSIDE, "[0-9a-f]{32}-us\\d{1,2}(?![\\w-])" }, /* Mailchimp */
    { "xkeysib-", SHAPE_ANYWHERE, WORD(64) },                     /* Brevo */
    { "re_", SHAPE_WORD_START, "[A-Za-z0-9]{8}_" EXACT(24) },     /* Resend */
    { "EAA", SHAPE_WORD_START,
      "(?=[A-Z0-9]{0,16}[a-z]|[A-Z0-9]{60})[A-Za-z0-9]{24}" WORD(32) }, /* Meta, Square */
    { "AAAAAAAAAAAAAAAAAAAAA", SHAPE_WORD_START, "A{0,2}+[B-Za-z0-9][A-Za-z0-9%]{70,}+" }, /* X */
    { "ntn_", SHAPE_WORD_START, ALNUM(40) }, /* Notion */
    { "secret_", SHAPE_WORD_START, EXACT(43) },
    { "lin_", SHAPE_ANYWHERE, "(?:api|oauth)_" ALNUM(32) },        /* Linear */
    { "fig", SHAPE_WORD_START, "[duo]_" WORD(40) },                /* Figma */
    { "sl.", SHAPE_WORD_START, "(?:u\\.)?" WORD(100) },            /* Dropbox */
    { "pat-", SHAPE_WORD_START, "(?:na|eu)\\d-" WORD(36) },        /* HubSpot */
    { "tfp_", SHAPE_WORD_START, DOTTED(40) },                      /* Typeform */
    { "CFPAT-", SHAPE_ANYWHERE, WORD(40) },                        /* Contentful */
    { "fio-u-", SHAPE_ANYWHERE, WORD(60) },                        /* Frame.io */
    { "p8e-", SHAPE_WORD_START, WORD(32) },                        /* Adobe */
    { "aio_", SHAPE_WORD_START, EXACT(28) },                       /* Adafruit */
    { "00D", SHAPE_WORD_START, "[A-Za-z0-9]{12,15}!" DOTTED(60) }, /* Salesforce */
    { "s-s4t2", SHAPE_ANYWHERE, "(?:ud|af)-" ALNUM(64) },          /* 42 */
    { ".acc", SHAPE_INSIDE,
      "(?:sc|ext|scauth|authress)_\\w{5,30}\\.\\w{4,6}\\.acc[\\w-]{10,33}\\." BASE64(
          30) }, /* Authress */

    /* Payments and shops. */
    { "sk_", SHAPE_WORD_START, "(?:live|test|prod)_" ALNUM(10) }, /* Stripe */
    { "rk_", SHAPE_WORD_START, "(?:live|test|prod)_" ALNUM(10) },
    { "sk_live_", SHAPE_ANYWHERE, ALNUM(24) },
    { "whsec_", SHAPE_ANYWHERE, BASE64(20) },
    { "shp", SHAPE_ANYWHERE, "(?:at|ca|pa|ss)_" ALNUM(30) }, /* Shopify */
    { "shippo_", SHAPE_ANYWHERE, "(?:live|test)_" ALNUM(40) },
    { "duffel_", SHAPE_ANYWHERE, "(?:live|test)_" WORD(43) },
    { "EZ", SHAPE_WORD_START, "[AT]K" ALNUM(54) },         /* EasyPost */
    { "FLWSECK", SHAPE_ANYWHERE, "(?:_TEST)?-" WORD(12) }, /* Flutterwave */
    { "access-", SHAPE_WORD_START, "(?:sandbox|development|production)-[0-9a-f-]{36}" }, /* Plaid */
    { "access_token$", SHAPE_ANYWHERE,
      "(?:production|sandbox)\\$\\w{16}\\$" ALNUM(32) }, /* Braintree */
    { "sm_", SHAPE_WORD_START, "[aps]at_" ALNUM(16) },   /* SettleMint */
    { "aalt_", SHAPE_ANYWHERE, ALNUM(32) },              /* our own */

    /* URLs whose path is the credential. */
    { "hooks.slack", SHAPE_PHRASE,
      "(?:-gov)?\\.com" PORT "/(?:services|workflows|triggers|commands|actions)/" PATH(16) },
    { "discord", SHAPE_PHRASE,
      "(?:app)?\\.com" PORT "/api/(?:v\\d{1,2}/)?webhooks/\\w{1,32}/\\K" WORD(16) },
    { "office", SHAPE_PHRASE, "(?:365)?\\.com" PORT "/webhook(?:b2)?/" PATH(16) }, /* Teams */
    { "hooks.zapier", SHAPE_PHRASE, "\\.com" PORT "/hooks/(?:catch|standard)/" PATH(5) },
    { "hook.", SHAPE_PHRASE, "(?:\\w{2,4}\\.)?(?:make|integromat)\\.com" PORT "/" PATH(16) },
    { "ifttt.com", SHAPE_PHRASE,
      PORT "/(?:use|trigger/[\\w-]{1,64}(?:/json)?/with/key)/" PATH(16) },
    { "api.telegram", SHAPE_PHRASE, "\\.org" PORT "/(?:file/)?bot\\K\\d{1,16}:" WORD(8) },
    { "pagerduty.com", SHAPE_PHRASE, PORT "/integration/\\K" ALNUM(20) },
    { "sumologic.com", SHAPE_PHRASE, PORT "/receiver/v1/\\w{1,8}/" PATH(16) },
    { "hc-ping.com", SHAPE_PHRASE, PORT "/" PATH(16) },
    { "infura.io", SHAPE_PHRASE, PORT "(?:/ws)?/v3/" PATH(16) },
    { "alchemy.com", SHAPE_PHRASE, PORT "/v2/" PATH(16) },
    { "/services/T", SHAPE_ANYWHERE, "[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/\\K" ALNUM(20) }, /* Slack's */
    { "/build_hooks/", SHAPE_ANYWHERE, "\\K[0-9a-f]{24}" },                            /* Netlify */
    { "/deploy/prj_", SHAPE_ANYWHERE, "\\w{16,64}+/\\K" ALNUM(8) },                    /* Vercel */
    { "/(S(", SHAPE_ANYWHERE, "[A-Za-z0-9]{24}\\)\\)" }, /* an ASP.NET session */
    { "/token", SHAPE_ANYWHERE, "/(?!0x)\\K" GENERATED },
    { "password", SHAPE_PHRASE, "(?<=/password|reset[_-]password)/\\K" GENERATED },
    { "/api", SHAPE_ANYWHERE, "(?i:[_-]?key)/\\K" GENERATED },
    { "/hook", SHAPE_ANYWHERE, "s?/\\K" GENERATED }, /* Mattermost, Rocket.Chat, Lark */
    { "/webhook", SHAPE_ANYWHERE, "(?:/|s/(?:incoming/|(?![0-9a-f]{8}-)))\\K" GENERATED },

    /* Phrases that announce a secret. An ordinary word after "bearer" or "basic" is prose. */
    { "bearer", SHAPE_PHRASE,
      "(?:\\s{1,64}+|\\+)[\"']?\\K"
      "(?!(?:[A-Z]?[a-z]{1,15}+|SECRET)\\.?(?![\\w.~+/=|:-]))" NOT_A_FILE
      "[\\w.~+/-][\\w.~+/|:!%-]{5,}+=*+" },
    { "basic", SHAPE_PHRASE,
      "[ \\t]{1,64}+\\K(?=[a-z0-9+/]{0,8}+[A-Z])" NOT_A_FILE
      "(?!(?:[A-Z][a-z]{1,16}){0,2}[A-Z][a-z]{2,16}+\\b)(?![A-Z]{1,15}+\\b)"
      "[A-Za-z0-9+/]{6,}+=*+" },
    { "identified", SHAPE_PHRASE,
      "(?i)(?:\\s{1,64}with\\s{1,64}\\S{1,64})?\\s{1,64}(?:by|as(?= "
      "['\"]))\\s{1,64}(?:(?:password|values)\\s{1,64})?"
      "(?:" QUOTED "|(?<=(?-i:BY) )" BARE "|(?=[a-z]{0,32}+[\\d_#$;]|(?-i:[A-Z]{8}))" BARE ")" },
    { "AUTH", SHAPE_WORD_START,
      " (?:(?:PLAIN|LOGIN|default) "
      ")?\\K(?![A-Z]?[a-z]{1,15}+\\b|[A-Z]{1,11}+\\b)[^\\s\"']{6,}+" }, /* Redis, SMTP */
    { "login", SHAPE_PHRASE, "\\s{1,64}\\S{1,128}\\s{1,64}password[ \\t]{1,64}" BARE }, /* .netrc */
    { "echo", SHAPE_PHRASE,
      " (?:-[ne] )?(?=[^|\\n]{1,256}+\\| ?(?:sudo )?(?:chpasswd|passwd --stdin|sudo "
      "-S|[^|\\n]{1,128}? --(?:password-stdin|with-token)))(?![\"']?\\$)(?:" QUOTED "|" BARE ")" },
    { ":5432:", SHAPE_ANYWHERE, "[A-Za-z*][\\w-]{0,63}+:[\\w*-]{1,63}+:" BARE }, /* .pgpass */
    { ":x-oauth-basic@", SHAPE_INSIDE, "\\w{20,64}+(?=:x-oauth-basic@)" },
    { "auth", SHAPE_PHRASE, USER_AND_PASSWORD },
    { "BasicAuth", SHAPE_ANYWHERE, USER_AND_PASSWORD },
    { "convertto-securestring", SHAPE_PHRASE,
      "(?i)(?: -(?:String|AsPlainText|Force)){0,3} " QUOTED },
    { "REPLACE", SHAPE_WORD_START, "(?<=['\"] REPLACE) " QUOTED }, /* the old password, in MySQL */
    { "jdbc:oracle:", SHAPE_PHRASE, "\\w{3,4}:[\\w$#]{1,128}/\\K[^\\s]{1,256}(?=@)" },
};

const size_t shape_count = G_N_ELEMENTS(shapes);
