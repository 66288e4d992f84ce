use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::graph::Graph;
use runbook_core::json::{Json, MAX_DEPTH, Node, Shape};
use runbook_core::secrets::Secrets;

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn reaches(parents: &[Vec<usize>], from: usize, to: usize) -> bool {
    let (mut seen, mut open) = (vec![false; parents.len()], parents[from].clone());
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            open.extend(&parents[node]);
        }
    }
    seen[to]
}

fn graphs() -> impl Strategy<Value = Vec<Vec<usize>>> {
    (1..70_usize, any::<bool>()).prop_flat_map(|(size, acyclic)| {
        prop::collection::vec(prop::collection::vec(0..size, 0..3), size).prop_map(
            move |mut parents| {
                for (node, of_node) in parents.iter_mut().enumerate() {
                    of_node.retain(|&parent| !acyclic || (parent * 37) % 71 < (node * 37) % 71);
                }
                parents
            },
        )
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_graph_puts_parents_first_or_shows_a_real_cycle(parents in graphs()) {
        match Graph::new(parents.clone()) {
            Ok(graph) => {
                let place = |node| graph.order().iter().position(|&other| other == node).unwrap();
                for node in 0..parents.len() {
                    prop_assert!(parents[node].iter().all(|&parent| place(parent) < place(node)));
                    prop_assert!((0..parents.len()).all(|other| graph.descends(node, other) == reaches(&parents, node, other)));
                }
            }
            Err(cycle) => {
                let next = cycle.0.iter().cycle().skip(1);
                prop_assert!(cycle.0.iter().zip(next).all(|(node, next)| parents[*node].contains(next)));
            }
        }
    }

    #[test]
    fn numbers_compare_by_value_however_they_are_spelled(a: i64, b in -2..3_i64, shift in 0..40_usize) {
        let other = i128::from(a) + i128::from(b);
        let (plain, shifted) = (other.to_string(), format!("{a}.{}0e0", "0".repeat(shift)));
        let scaled = if a == 0 { "-0e5".to_owned() } else { format!("{a}{}E-{shift}", "0".repeat(shift)) };
        for spelling in [shifted, scaled] {
            let (Shape::Number(x), Shape::Number(y)) = (Node::parse(&spelling)?.shape(), Node::parse(&plain)?.shape()) else { unreachable!() };
            prop_assert_eq!(x.partial_cmp(&y), Some(i128::from(a).cmp(&other)));
            prop_assert!(x.is_integer());
        }
    }

    #[test]
    fn a_secret_is_masked_in_every_encoding(secret in "[a-z]{4}[ -~é😀]{4,12}[A-Z]{4}", before in "[ -~]{0,7}", after in "[ -~]{0,7}") {
        let secrets = Secrets::default();
        secrets.add(&secret);
        let quoted = serde_json::to_string(&secret)?;
        let percent: String = secret.bytes().map(|b| if b.is_ascii_alphabetic() { char::from(b).into() } else { format!("%{b:02x}") }).collect();
        let unicode: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        for form in [secret.clone(), quoted.replace('/', "\\/"), serde_json::to_string(&quoted)?, percent.replace('%', "%25"), percent, unicode, secret.replace('&', "&amp;").replace('<', "&#x3C;").replace('"', "&#34;")] {
            let masked = secrets.mask(&format!("{before}{form}{after}"));
            prop_assert!(masked.len() <= before.len() + after.len() + "\"\\\"***\\\"\"".len(), "{form} gave {masked}");
        }
        let around = format!("{before}{secret}{after}");
        for encoded in [STANDARD.encode(&around), URL_SAFE.encode(&around)] {
            prop_assert!(secrets.mask(&encoded).len() <= (before.len() + after.len()) * 4 / 3 + 10);
        }
    }

    #[test]
    fn any_span_of_any_text_renders(text in "[a\u{feff}é字\t\r\n ]{0,30}", start in 0..50_usize, length in 0..50_usize) {
        let rendered = Source::new("file.md", text).render(&Diagnostic::new(Span::new(start, start + length), "what"));
        prop_assert!(rendered.starts_with("what\n") && rendered.contains("file.md"));
    }
}

#[test]
fn json_keeps_what_a_float_would_lose() {
    let json = |text| Json::parse(text).unwrap();
    assert_ne!(json("123456789012345678901"), json("123456789012345678902"));
    assert_eq!(
        json(r#"{"a": [1e999, "\u00e9"], "b": null}"#),
        json(r#"{"b":null,"a":[10e998,"é"]}"#)
    );
    assert_ne!(json(r#"{"a":null}"#), json("{}"));
    let nested = |depth| Json::parse(&format!("{}\"[[[\"{}", "[".repeat(depth), "]".repeat(depth)));
    assert!(nested(MAX_DEPTH).is_ok());
    assert!(nested(MAX_DEPTH + 1).unwrap_err().message.contains("limit of 128"));
}

#[test]
fn a_cut_leaves_no_part_of_a_secret_and_overlaps_are_covered() {
    let secrets = Secrets::default();
    for secret in ["abcdefgh", "efghijkl", "pin"] {
        secrets.add(secret);
    }
    assert_eq!(secrets.mask("abcdefghijkl, pin, spine"), "***, ***, spine");
    assert_eq!(secrets.excerpt("xx abcdefgh and more", 5), "xx ***… (20 bytes in all)");
}
