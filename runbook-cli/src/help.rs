//! The list of commands in `runbook --help`, grouped by task.

use anstyle::Style;
use clap::Command;

const HEADING: Style = Style::new().bold().underline();
const NAME: Style = Style::new().bold();

/// Replaces clap's flat list, since clap has headings only for options.
///
/// `groups` holds each heading with the name of its first command. A group runs to the start of the
/// next one, so a new command is listed wherever it is declared.
pub(crate) fn grouped(program: Command, groups: &[(&str, &str)]) -> Command {
    let names = program.get_subcommands().map(|command| command.get_name().len());
    let width = names.max().unwrap_or_default();
    let mut list = String::new();
    for command in program.get_subcommands() {
        let name = command.get_name();
        if let Some((heading, _)) = groups.iter().find(|(_, first)| *first == name) {
            list += &format!("\n\n{HEADING}{heading}:{HEADING:#}");
        }
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        list += &format!("\n  {NAME}{name:width$}{NAME:#}  {about}");
    }
    program.before_help(list).help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}{{before-help}}\
         {HEADING}Options:{HEADING:#}\n{{options}}{{after-help}}"
    ))
}
