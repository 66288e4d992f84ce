//! The sentences for forms, tables, the mouse, files and dialogs.

use crate::assert_cases;

const FORM: &str = "<label>Phone <input value='555 1234'></label> <label>Size <select><option>S<option>L</select></label>
<label><input type=radio> Yearly</label> <button aria-pressed=true>Bold</button> <button role=tab>Care</button>";

const COMBOBOX: &str = "<div role=combobox aria-label=Size onclick='list.hidden = false' id=box>S</div>
<ul role=listbox id=list hidden><li role=option onclick='box.textContent = `L`; list.hidden = true'>L</ul>";

const TABLE: &str =
    "<h2>Orders</h2><table><thead><tr><th>Id<tbody><tr><td>A-1<tr><td>A-2</table><p>A-3";

#[test]
fn fields_are_set_in_many_words() {
    assert_cases(&[
        [
            FORM,
            r#"Change the phone to "7" and set "Size" to "L"."#,
            r#""Phone" holds "7" and "Size" holds "L"."#,
            "passed",
        ],
        [FORM, r#"Replace "555" with "666" in "Phone"."#, r#""Phone" holds "666 1234"."#, "passed"],
        [
            FORM,
            r#"Replace "9" with "6" in "Phone"."#,
            r#""Phone" appears."#,
            "failed: the field does not hold",
        ],
        [FORM, r#"Clear "Phone". Do not reload the page."#, r#""Phone" is empty."#, "passed"],
        [
            FORM,
            r#"Choose "Yearly" and choose "L"."#,
            r#""Yearly" is selected and "Size" holds "L"."#,
            "passed",
        ],
        [
            FORM,
            "",
            r#""Bold" is pressed and the "Care" tab is selected."#,
            "failed: \"Care\" is not selected",
        ],
        [FORM, r#"Do not click "Bold"."#, r#""Bold" is pressed."#, "blocked"],
        [COMBOBOX, r#"Select "L" in "Size"."#, r#""Size" holds "L"."#, "passed"],
        [
            COMBOBOX,
            r#"Select "M" in "Size"."#,
            r#""Size" holds "S"."#,
            "failed: there is no option \"M\", only \"L\"",
        ],
    ]);
}

#[test]
fn tables_have_rows_in_an_order() {
    assert_cases(&[
        [
            TABLE,
            "Wait for the Orders table to show two rows.",
            r#"the list shows order "A-1" before "A-2"."#,
            "passed",
        ],
        [TABLE, "", "the table has 3 rows.", "failed: the table has 2 rows"],
        [
            TABLE,
            "",
            r#"the page shows "A-2" before "A-1"."#,
            "failed: \"A-1\" comes before \"A-2\"",
        ],
        [TABLE, "", r#"the list shows order "A-3"."#, "failed"],
        [TABLE, "", r#"the list shows no "A-1"."#, "blocked"],
    ]);
}

#[test]
fn the_mouse_keys_files_and_dialogs() {
    let done = r#"the page shows "Done"."#;
    let ask = "<button onclick='confirm(`Sure?`) || this.after(` Done`)'>Drop</button>";
    let export = "<a download=a.csv href='data:text/csv,Fern,9'>Export</a>";
    assert_cases(&[
        [
            "<style>i{display:none} @media (hover:hover){b:hover+i{display:block}}</style><b>Help</b><i>Done</i>",
            r#"Hover over "Help"."#,
            done,
            "passed",
        ],
        ["<p ondblclick='this.append(` Done`)'>Note", r#"Double-click "Note"."#, done, "passed"],
        ["<p>Note", r#"Click "Note"."#, r#""Note" appears."#, "failed: there is no button or link"],
        [
            "<p onmousedown='window.held = 1'>Task<p onmouseup='held && this.append(` Done`)'>Bin",
            r#"Drag "Task" to "Bin"."#,
            done,
            "passed",
        ],
        [
            "<body onkeydown='event.ctrlKey && event.key == `K` && document.body.append(`Done`)'>",
            "Press Ctrl+Shift+K.",
            done,
            "passed",
        ],
        [
            ask,
            r#"Click "Drop" and dismiss the confirmation."#,
            r#"the browser asks "Sure?" and the page shows "Done"."#,
            "passed",
        ],
        [
            ask,
            r#"Click "Drop"."#,
            r#"the browser asks "Really?"."#,
            "failed: the browser asked \"Sure?\"",
        ],
        [
            "<button>Drop</button>",
            r#"Click "Drop" and dismiss the confirmation."#,
            r#""Drop" appears."#,
            "failed: the page opened no confirmation",
        ],
        [
            export,
            r#"Click "Export"."#,
            r#"the file "a.csv" is downloaded. The download contains "Ivy"."#,
            "failed: the download does not contain",
        ],
        [export, "", r#"the file "a.csv" is downloaded."#, "failed: nothing was downloaded"],
        [
            "<button onclick='f.click()'>Import</button><input id=f hidden type=file onchange='this.after(files[0].name)'>",
            r#"Upload "flow.md" to "Import"."#,
            r#"the page shows "flow.md"."#,
            "passed",
        ],
        [
            "<input type=file aria-label=Import>",
            r#"Upload "/etc/hostname" to "Import"."#,
            r#""Import" appears."#,
            "blocked: cannot upload",
        ],
        [
            "<button>Yes</button><dialog open><button onclick='this.after(` Done`)'>Yes</button></dialog>",
            r#"In the dialog, click "Yes"."#,
            done,
            "passed",
        ],
    ]);
}

#[test]
fn a_list_is_opened_beside_the_label_that_floats_over_it() {
    let page = "<div style='position:relative;width:200px'><label id=l style='position:absolute;left:80px;top:10px'>Size</label>
<div role=combobox aria-labelledby=l onclick='list.hidden = false' style='height:40px' id=box>S</div></div>
<ul role=listbox id=list hidden><li role=option onclick='box.textContent = `Large`; list.hidden = true'>Large</ul>";
    assert_cases(&[[page, r#"Select "Large" in "Size"."#, r#"the page shows "Large"."#, "passed"]]);
}

#[test]
fn each_named_key_arrives_as_on_the_main_keyboard() {
    let keys = "Enter Escape Space Backspace Delete ArrowUp ArrowDown ArrowLeft ArrowRight End Home \
                PageUp PageDown F2 Tab";
    let presses: String = keys.split(' ').map(|key| format!("Press {key}. ")).collect();
    let codes = format!("the page shows \"{keys}\".");
    assert_cases(&[
        [
            "Keys<body onkeydown='document.body.append(` ${event.code}`)'>",
            presses.leak(),
            codes.leak(),
            "passed",
        ],
        [
            "<button autofocus onclick='this.after(` Done`)'>Go</button>",
            "Press Space.",
            r#"the page shows "Done"."#,
            "passed",
        ],
    ]);
}
