//! What the detector takes for a secret, each beside a harmless twin.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_core::json::{Json, Node};
use runbook_core::secrets::{Fragment, Secrets, is_secret_name};

const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI3In0.c2lnbmF0dXJl";
const RANDOM: &str = "q8Zr4mT1vX7bN2kL9sD3";

/// In a row, `«` and `»` enclose each secret. Nothing else may be masked.
#[track_caller]
fn assert_rows(rows: &[(&str, &str)], find: impl Fn(&Secrets, &str, &str)) {
    let mut wrong = Vec::new();
    for (name, row) in rows {
        let row = row.replace("JWT", JWT).replace("RANDOM", RANDOM);
        let text = row.replace(['«', '»'], "");
        let readable: Vec<&str> = row.split(['«', '»']).step_by(2).collect();
        let secrets = Secrets::default();
        find(&secrets, name, &text);
        let masked = secrets.mask(&text);
        if masked != readable.join("***") {
            wrong.push(format!("{name} {row}\n  gave {masked}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each text with a secret, and its twin with none.
#[track_caller]
fn assert_twins(twins: &[[&str; 2]]) {
    let rows: Vec<_> = twins.iter().flatten().map(|text| ("", *text)).collect();
    assert_rows(&rows, |secrets, _, text| secrets.find_in_text(text));
}

#[test]
fn the_last_word_of_a_name_decides() {
    for [secret, harmless] in [
        ["client_secret", "secretary"],
        ["accessToken", "token_type"],
        ["csrfmiddlewaretoken", "tokenizer"],
        ["TOKEN_ADMIN", "token_count"],
        ["refresh_tokens", "max_tokens"],
        ["X-API-Key", "Idempotency-Key"],
        ["stripe_key", "SORT_KEY"],
        ["new key", "monkey"],
        ["SECRET_KEY_BASE", "keyboard"],
        ["DBPass", "compass"],
        ["user[password]", "password_changed_at"],
        ["password2", "passenger"],
        ["password_confirmation", "password_policy"],
        ["session id", "order id"],
        ["JSESSIONID", "session_count"],
        ["connect.sid", "inside"],
        ["Proxy-Authorization", "author"],
    ] {
        assert!(is_secret_name(secret), "{secret}");
        assert!(!is_secret_name(harmless), "{harmless}");
    }
}

#[test]
fn a_shape_is_a_secret_under_any_name() {
    assert_twins(&[
        [r#"{"access":"«JWT»"}"#, r#"{"cursor":"eyJwYWdlIjoyLCJzaXplIjo1MH0"}"#],
        [r#"{"«JWT»":1}"#, r#"{"ord-7654321":1}"#],
        ["no postgres://app:«p@ss%21»@db/shop", "no postgres://app@db:5432/shop"],
        [r#"["redis:\/\/:«hunter»@db"]"#, r#"["https:\/\/shop.test\/@ann"]"#],
        ["https://«RANDOM»@errors.test/1", "ssh://git@code.test/shop"],
        ["refused Bearer «RANDOM».", "the bearer of bad news"],
        ["bearer «ab12cd», please", r#"Bearer error_description="too old""#],
        ["charge with «sk_live_RANDOM»", "charge with pk_live_RANDOM"],
        ["«sk-RANDOM» and «ghp_RANDOM»", "task-RANDOM and npm_config_registry"],
        [
            "-----BEGIN PRIVATE KEY-----\n«RANDOM\nRANDOM»\n-----END PRIVATE KEY-----\nok",
            "-----BEGIN PUBLIC KEY-----\nRANDOM\n-----END PUBLIC KEY-----",
        ],
    ]);
}

#[test]
fn one_time_codes_and_signatures() {
    assert_twins(&[
        [r#"{"otp":"«471108»"}"#, r#"{"otp":"enabled","otp_length":471108}"#],
        [r#"{"otp":"«48213»"}"#, r#"{"otp":"1","pass":"48213"}"#],
        [r#"{"cardPin":«4711»}"#, r#"{"pin":13,"spin":4711,"map_pin":"12.97,77.59"}"#],
        ["pin=«4711»&a=1", "pin=13&ping=4711"],
        [r#"{"verification_code":"«918273»"}"#, r#"{"verification":"ab12cd"}"#],
        [r#"{"invite_code":"«RANDOM»"}"#, r#"{"invite_id":"RANDOM"}"#],
        [r#"{"reset_link":"«http://a.test/reset/RANDOM/»"}"#, r#"{"link":"http://a.test/RANDOM"}"#],
        [r#"{"magicUrl":"«/in?t=RANDOM»"}"#, r#"{"reset_url":"http://a.test/reset/start"}"#],
        [
            r#"{"password_reset_link":"«/r/3f2b8c1e-7a4d-4e59-9b10-6c5d2e8f0a17»"}"#,
            r#"{"verified":"ab12cd"}"#,
        ],
        [r#"{"sms_code":"«4821»"}"#, r#"{"sms":"ab12cd","gpio_pin":"GPIO17"}"#],
        [r#"{"passcode":«4711»}"#, r#"{"passcode":"required"}"#],
        [r#"{"recovery_codes":["«abcd-efgh»"]}"#, r#"{"recovery_codes":10}"#],
        [r#"{"backupCodes":["«47110815»"]}"#, r#"{"backup":"ab12cd","zip_code":"471108"}"#],
        ["/next?reset_code=«ab12cd»", "/next?reset=ab12cd"],
        [r#"{"bearer":"«ab12cd»"}"#, r#"{"bearer":"Annabel"}"#],
        ["bearer=«ab12cd»", "bearer=true"],
        [r#"{"access":"«RANDOM»"}"#, r#"{"access":"read-write"}"#],
        [r#"{"refresh":"«RANDOM»"}"#, r#"{"refresh":300000}"#],
        ["/a?X-Amz-Signature=«RANDOM»&b=1", r#"{"signature":"Yours, Ann"}"#],
        ["sent Basic «YW5uOmh1bnRlcg==»", "the Basic plan, Basic realm=shop"],
    ]);
}

#[test]
fn in_json() {
    assert_twins(&[
        [r#"{"password":"«swordfish»"}"#, r#"{"password":"required"}"#],
        [r#"{"password":"«correct horse battery»"}"#, r#"{"password":["can not be blank"]}"#],
        [r#"{"errors":{"password":"«ab12cd»"}}"#, r#"{"errors":{"password":["ist zu kurz"]}}"#],
        [r#"{"\u0070assword":«4711»}"#, r#"{"password":0,"cost_per_token":0.00015}"#],
        [r#"{"token":"«tok-admin»"}"#, r#"[{"token":"Hello"},{"token":"2024"}]"#],
        [r#"{"token":«471108»}"#, r#"{"token_count":135000,"tokens":471108}"#],
        [r#"{"tokens":{"access":"«ab12cd»"}}"#, r#"{"tokens":["well-known","GPT4"]}"#],
        [r#"{"password":{"value":"«hunter»"}}"#, r#"{"password":{"type":"text","min":8}}"#],
        [r#"{"secrets":{"db":"«hunter»"}}"#, r#"{"client_secrets":["SELECT"]}"#],
        [r#"{"session":{"id":"«ab12cd»"}}"#, r#"{"session":{"user":"u12ab34"}}"#],
        [r#"{"key":"«RANDOM»"}"#, r#"[{"key":"PROJ-123"},{"key":"billingAddressLine1"}]"#],
        [r#"{"token_admin":"«ab12cd»"}"#, r#"{"token_issued":"2026-01-02T10:00:00Z"}"#],
        [r#"{"prod/password":"«ab12cd»"}"#, r#"{"etc/db_password":"0644"}"#],
        [r#"{"value":"«hunter»","name":"DB_PASSWORD"}"#, r#"{"value":"hunter","name":"DB_USER"}"#],
        [r#"[["x-api-key","«hunter»"]]"#, r#"{"required":["password","email"]}"#],
        [r#"{"authorization":"Basic «YTpi»"}"#, r#"{"authorization":"is missing"}"#],
        [r#"{"cookie":"sid=«abcdef»; lang=english"}"#, r#"{"cookie":"chocolate"}"#],
        [r#"{"body":"{\"token\":\"«ab12cd»\"}"}"#, r#"{"body":"{\"token\":\"<token>\"}"}"#],
        ["\u{feff}{\"next\":\"/?api_key=«abcd»&n=2\"}", r#"{"next":"/?sort_key=name&n=2"}"#],
    ]);
}

#[test]
fn in_text_and_markup() {
    assert_twins(&[
        [r#"{"password": "«a \"b»", "cut"#, r#"{"password": null, "cut"#],
        [r#"{"api key":"«cut sho»"#, r#"{"token":{"cut"#],
        [r#"said "{\"secret\":\"«hunter»\"}" twice"#, r#"said "{\"secretary\":\"Ann\"}" twice"#],
        ["{'USER': 'app', 'PASSWORD': '«hunter»'}", "{'USER': 'app', 'PASSWORD': None}"],
        ["{&#x27;password&#x27;: [&#x27;«hunter»&#x27;]}", "{'password': ['is too short']}"],
        ["user%5Bpassword%5D=«a%2Bb+c»&n=2 «a+b c»", "password=&n=2"],
        ["token=«a=b123»&n=2", "key=key=key=name"],
        ["{'secret':«471108»,'n':1}", "{'key':471108,'n':1}"],
        ["login(password=«ab,cd»)", "if password == other"],
        ["access_token=«YWI=»&token_type=Bearer", "GET /?token=<token>&key=name"],
        ["password: «swordfish»\nuser: ann", "The secret: practice makes perfect."],
        ["password = «swordfish»", "Invalid token: signature is wrong"],
        [r#"login(password: "«hunter»")"#, "query($password: String!)"],
        ["Authorization: Basic «YW5uOmI=»", "Authorization: Bearer <token>"],
        ["Cookie: a=«ab12cd»; lang=english", "Cookie: lang=english"],
        ["`password` is `«hunter»`.", "`uuid` is `<token>`."],
        [r#"<a:Password Type="x">«a&amp;b»</a:Password> «a&b»"#, "<password/><user>ann</user>"],
        ["<token><![CDATA[«ab12cd»]]></token>", "GET /<token>/v1x2y3"],
        [
            r#"<input name="_token" id="t" value="«ab12cd»">"#,
            r#"<input name="_token"><i value="ab12cd">"#,
        ],
        [
            r#"<meta content="«ab12cd»" name="csrf-token">"#,
            r#"<label for="password">Password</label>"#,
        ],
        [
            "- name: DB_PASSWORD\n  value: «hunter»",
            "- name: DB_PASSWORD\n- name: A\n  value: hunter",
        ],
        ["<name>password</name><value>«hunter»</value>", "<name>user</name><value>hunter</value>"],
        [
            "Content-Disposition: form-data; name=\"password\"\r\n\r\n«a b»\r\n--x",
            "Content-Disposition: form-data; name=\"title\"\r\n\r\na b\r\n--x",
        ],
    ]);
}

#[test]
fn in_headers() {
    let rows = [
        ("Authorization", "Negotiate «abc»"),
        ("WWW-Authenticate", r#"Bearer realm="shop""#),
        ("cookie", "lang=en-GB; v=1; sid=«abc»; cart=«c00kie-8d»"),
        ("Set-Cookie", "id=«a%2Fb12345»; Path=/a1b2c3; Priority=High1x"),
        ("Set-Cookie", "sid=deleted; Max-Age=0"),
        ("Set-Cookie", "theme=dark-mode"),
        ("X-Auth-Token", "«hunter»"),
        ("Idempotency-Key", "RANDOM"),
        ("Location", "/back#access_token=«abc»&state=x"),
        ("Access-Control-Allow-Credentials", "true"),
    ];
    assert_rows(&rows, Secrets::find_in_header);
}

#[test]
fn in_variables() {
    let rows = [
        ("DB_PASS", "«postgres»"),
        ("PWD", "/home/ann"),
        ("PASSWORD", "«must not tell»"),
        ("USE_AUTH", "true"),
        ("stripe_key", "«lower»"),
        ("SORT_KEY", "created"),
        ("MAX_TOKENS", "100000"),
        ("SIGNING", "«zq7-0123456789»"),
        ("ADMIN_EMAIL", "admin@example.test"),
        ("LICENSE", "«3f2a9c1e-77b0-4c55-9d3a-0b1c2d3e4f50»"),
        ("TENANT_ID", "3f2a9c1e-77b0-4c55-9d3a-0b1c2d3e4f50"),
        ("tenant", "3f2a9c1e-77b0-4c55-9d3a-0b1c2d3e4f50"),
        ("HOOK_URL", "https://hooks.test/T0/«RANDOM»"),
        ("BASE_URL", "https://shop.test/api/v2"),
        ("login", r#"{"user":"ann","password":"«hunter»"}"#),
    ];
    assert_rows(&rows, Secrets::find_in_variable);
}

#[test]
fn a_known_secret_is_masked_when_cut_short_or_written_as_bytes() {
    let secrets = Secrets::default();
    secrets.add("é-long-password");
    assert_eq!(secrets.mask(r"b'\xc3\xa9-long-password'"), "b'***'");
    assert_eq!(secrets.mask("é-long-pa... é-long-path"), "***... é-long-path");
}

#[test]
fn a_credential_names_its_place() {
    let json = r#"{"a":[1,{"password":"one"}],"b":"{\"c\":[\"x-api-key\",\"two\"]}",
        "d":"?secret=three&api_key=four"}"#;
    let found = Secrets::default().credentials_in_json("input", Node::parse(json).unwrap());
    let found: Vec<_> = found.iter().map(|found| (&*found.place, &*found.value)).collect();
    let expected = [
        ("input/a/1/password", "one"),
        ("input/b/c/1", "two"),
        ("input/d", "three"),
        ("input/d#1", "four"),
    ];
    assert_eq!(found, expected);
}

/// Ways to write the name `§` with the value `¤`.
const SYNTAXES: [&str; 10] = [
    r#"{"a":[{"§":"¤"}]}"#,
    r#"[{"name":"§","value":"¤"}]"#,
    r#"{"a":"{\"§\":\"¤\"}"}"#,
    "{'§' => '¤'}",
    "/a?b=1&§=¤&c=2",
    "§: ¤",
    "§ = \"¤\"",
    "<§>¤</§>",
    "<input name='§' value='¤'>",
    "form-data; name=\"§\"\r\n\r\n¤\r\n",
];

/// Pieces of the syntax that the detector reads, put together at random.
fn fragments() -> impl Strategy<Value = String> {
    let pieces = "password|token|api |key|cookie|name|value|form-data; name|Bearer |eyJ|sk-|\
        PRIVATE KEY-----|://|@|=|: |\"|'|\\|\\u006|&quot;|<|>|</|<![CDATA[|{|}|[|]|,|%|\r\n|\n| |é|a1";
    let pieces: Vec<&str> = pieces.split('|').collect();
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_is_masked_in_any_syntax_if_and_only_if_its_name_is_a_secrets(
        first_word in "(db|user|My|X)[_-]",
        (last_word, is_secret) in prop::sample::select(vec![
            ("password", true), ("TOKEN", true), ("apiKey", true), ("session_id", true),
            ("secretary", false), ("author", false), ("token_count", false), ("id", false),
        ]),
        value in "[a-z]{3}[0-9][A-Za-z0-9]{4,10}",
        syntax in prop::sample::select(&SYNTAXES[..]),
        around in "([a-z]{1,3} ){0,3}",
    ) {
        let pair = syntax.replace('§', &format!("{first_word}{last_word}")).replace('¤', &value);
        let secrets = Secrets::default();
        secrets.find_in_text(&format!("{around}{pair}\n{around}"));
        prop_assert_eq!(secrets.mask(&value), if is_secret { "***" } else { &value }, "{}", pair);
    }

    #[test]
    fn no_cut_of_a_text_leaves_part_of_a_secret(before in 0..90_usize, cut in 0..400_usize, escaped: bool) {
        let secret = "zq7/".repeat(30);
        let secrets = Secrets::default();
        secrets.add(&secret);
        let written = if escaped { secret.replace('/', "%2F") } else { secret };
        let whole = format!("{}{written}{}", "-".repeat(before), "-".repeat(400));
        let fragment = Fragment { text: &whole[..cut], is_cut: true, bytes_in_all: 999 };
        let shown = secrets.excerpt_of(fragment, usize::MAX).replace(['-', '*'], "");
        prop_assert_eq!(shown, "… (999 bytes in all)");
    }

    #[test]
    fn no_text_before_a_secret_hides_it_from_the_search(noise in fragments()) {
        let secrets = Secrets::default();
        secrets.find_in_header(&noise, &noise);
        secrets.find_in_variable(&noise, &noise);
        secrets.find_in_json(Json::of([&noise, &noise])?.node());
        let text = format!("{noise}\n;password=zq7-secret");
        prop_assert!(!Secrets::default().find_and_mask(&text).contains("zq7"));
    }
}
