//! Any framework's JUnit file to states.

use runbook_tests::{Folder, Output, step};

use crate::runbook;

fn read(keys: &str, body: &str, xml: &str, more: &[&str]) -> Output {
    let folder = Folder::project();
    folder.runbook("aws.s30-x", keys, body).runbook("aws.other", "", "").write("junit.xml", xml);
    runbook(&folder, &[&["junit", "aws.s30-x", "--file", "junit.xml", "--json"], more].concat())
}

fn column(output: &Output, list: &str, key: &str) -> Vec<String> {
    output.json()[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].as_str().unwrap().to_owned())
        .collect()
}

fn steps(count: usize) -> String {
    (1..=count).map(|n| step(&format!("S{n:02}"), "GET /", "200.")).collect()
}

#[test]
fn names_and_results_of_other_frameworks() {
    let xml = r#"<?xml version="1.0"?><testsuites><testsuite><testsuite>
        <testcase name="aws.s30-x::S01 Step as admin"/>
        <testcase name="aws.other::S01 Step as admin"><failure/></testcase>
        <testcase name="S01 Step as admin" classname="aws.other"><failure/></testcase>
        <testcase name="api.py::test_s02_reads as admin"><error message="a &amp; b"><![CDATA[<failure/>]]></error></testcase>
        <testcase name="api.py::S07 as admin"><failure>
 the text
 more</failure></testcase><testcase name="gone.flow::S06 as admin"/>
        <testcase name="Invoices &gt; testS03Lists as admin" status="notrun"/>
        <testcase name="aws04 items05 S04 as it should as admin"><flakyFailure/><system-out>x</system-out></testcase>
        <testcase name="S05 as admin"><failure/></testcase><testcase name="S05 again as admin"/>
        <failure/></testsuite></testsuite></testsuites>"#;
    let output = read("roles: [admin]", &steps(7), xml, &[]);
    assert_eq!(
        column(output.exited(1), "cells", "state"),
        ["passed", "failed", "blocked", "passed", "failed", "blocked", "failed"]
    );
    assert_eq!(column(&output, "cells", "seen")[1], "a & b");
    assert_eq!(column(&output, "cells", "seen")[6], "the text");
    assert_eq!(
        column(&output, "otherTests", "name"),
        ["gone.flow::S06 as admin", "the suite itself"]
    );
}

#[test]
fn a_test_that_fits_no_cell_is_listed_with_the_reason() {
    let folder = Folder::project();
    let cases = "## Preconditions\n\n- Cases:\n  - own: a\n  - foreign: b\n\n## Steps\n\n";
    let tests = [
        "S01 as viewer",
        "S01 as viewer in mine",
        "S01 as admin in own",
        "S01 as ghost",
        "S09 as admin",
        "S01",
        "a helper",
    ];
    let xml = tests.map(|name| format!("<testcase name=\"{name}\"/>")).concat();
    folder.write("junit.xml", format!("<testsuite>{xml}</testsuite>"));
    folder.runbook(
        "shop.flow",
        "feature: owned",
        &(cases.to_owned() + &step("S01", "GET /", "200.\n- viewer in own: allowed.")),
    );
    let reasons = column(
        &runbook(&folder, &["junit", "shop.flow", "--file", "junit.xml", "--json"]),
        "otherTests",
        "reason",
    );
    let expected = [
        "no \" in <case>\" suffix",
        "mine is not one of the runbook's cases",
        "admin runs once; drop \" in own\"",
        "ghost is not one of the runbook's roles",
        "the runbook has no step S09",
        "no \" as <role>\" suffix",
        "its name has no step id",
    ];
    assert_eq!(reasons, expected);
}

#[test]
fn a_waived_denial_keeps_its_branch_closed() {
    let body =
        step("S01", "GET /", "200.\n- admin: denied.") + &step("S02 Parents: S01", "GET /", "200.");
    let output = read("roles: [admin]", &body, "<testsuite/>", &["--waive", "s01"]);
    assert_eq!(column(output.succeeded(), "cells", "state"), ["waived", "not-applicable"]);
    read("roles: [admin]", &body, "<testsuite/>", &["--waive", "S03"])
        .exited(2)
        .shows("has no step S03");
}

#[test]
fn a_broken_file_proves_nothing() {
    for xml in [
        "<testsuite><testcase name=\"S01 as admin\">",
        "",
        "<html></html>",
        "<testsuite></testcase>",
    ] {
        read("roles: [admin]", &steps(1), xml, &[])
            .exited(2)
            .shows("junit.xml:1: not a JUnit file");
    }
}

#[test]
fn a_step_id_inside_a_name() {
    for (name, state) in [
        ("TestInvoice_S01_Creates", "passed"),
        ("TestInvoiceS01Creates", "passed"),
        ("TestInvoice/S01_creates", "passed"),
        ("test_invoice_s01_x", "passed"),
        ("awsS30 S01", "passed"),
        ("test_aws01_is_up", "blocked"),
        ("TestAWS01", "blocked"),
    ] {
        let xml = format!("<testcase name=\"{name} as admin\"/>");
        let output = read("roles: [admin]", &steps(1), &xml, &[]);
        assert_eq!(column(&output, "cells", "state"), [state], "{name}");
    }
}

#[test]
fn the_space_before_a_viewport_may_be_missing() {
    let folder = Folder::project();
    let viewports = r#""viewports": { "mobile": { "width": 390, "height": 844 } }, "version""#;
    folder
        .edit("docs/runbooks/runbooks.config.json", "\"version\"", viewports)
        .runbook("shop.flow", "roles: [anonymous]\nviewports: [mobile]", "### S01. It shows")
        .edit("docs/runbooks/shop/flow.md", "surface: api", "surface: ui")
        .write("junit.xml", r#"<testcase name="S01 x as anonymous @mobile"/>"#);
    let output = runbook(&folder, &["junit", "shop.flow", "--file", "junit.xml", "--json"]);
    assert_eq!(column(&output, "cells", "state"), ["passed"]);
}

#[test]
fn a_message_is_read_whole_and_masked() {
    let xml = "<testcase name=\"S01 as admin\"><failure>\r\nwanted &quot;a&quot; &lt;b&gt; &#233; &nbsp;\r\n\
        <![CDATA[got <c>]]>\npassword=zq9-hunter2\n</failure><system-out>x</system-out></testcase>";
    let output = read("roles: [admin]", &steps(1), xml, &[]);
    let first_line = "wanted \"a\" <b> é &nbsp;";
    assert_eq!(column(&output, "cells", "seen"), [first_line]);
    assert_eq!(
        column(&output, "cells", "detail"),
        [format!("{first_line}\ngot <c>\npassword=***")]
    );
}

#[test]
fn a_failure_beside_the_cells_is_no_pass() {
    let error = r#"<error message="it broke"/>"#;
    let case = |attributes: &str| format!("<testcase {attributes}>{error}</testcase>");
    let suite = |tests: &str| format!("<testsuite>{tests}</testsuite>");
    for (inside, outside, result) in [
        (error.into(), String::new(), "failed"),
        (String::new(), error.into(), "failed"),
        (case(r#"name="afterAll""#), String::new(), "failed"),
        (String::new(), suite(&case(r#"name='"after all" hook'"#)), "failed"),
        (String::new(), suite(&case(r#"name="Cleanup" classname="aws.s30-x""#)), "failed"),
        (case(r#"name="Cleanup" classname="aws.other""#), String::new(), "passed"),
        (String::new(), suite(&case(r#"name="a unit test""#)), "passed"),
        (String::new(), suite(error), "passed"),
    ] {
        let ours = suite(&format!(r#"<testcase name="S01 as admin"/>{inside}"#));
        let xml = format!("<testsuites>{ours}{outside}</testsuites>");
        let output = read("roles: [admin]", &steps(1), &xml, &[]);
        assert_eq!(column(&output, "cells", "state"), ["passed"]);
        assert_eq!(output.json()["result"], result, "{xml}");
        if result == "failed" {
            output.exited(1).shows("failed outside any cell: it broke");
        } else {
            output.succeeded();
        }
    }
}

#[test]
fn the_error_of_a_blocked_run_leaves_it_blocked() {
    let xml = r#"<testsuite name="aws.s30-x">
        <testcase name="S01 Step as admin" classname="aws.s30-x"><skipped/></testcase>
        <testcase name="the run is complete" classname="aws.s30-x"><error/></testcase></testsuite>"#;
    let output = read("roles: [admin]", &steps(1), xml, &[]);
    assert_eq!(column(output.exited(1), "cells", "state"), ["blocked"]);
    assert_eq!(output.json()["result"], "blocked");
}
