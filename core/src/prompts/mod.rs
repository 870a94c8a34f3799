//! Builds what the model is told from the machines' state.

#[macro_use]
pub(crate) mod template;

use std::fmt::Write;

pub(crate) use self::template::Safe;
use crate::goal::{Card, Goal};
use crate::text::push_escaped;
use crate::{Config, Enforcement, PlanTool, ToolSchema};

/// How many modified files an ordinary continuation lists.
const FILES_IN_BRIEF: usize = 8;

/// How much of the card to show. Ledgers that the transcript still holds are left out until it is compacted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Brief,
    Full,
}

pub(crate) fn continuation(goal: &Goal, card: &Card, detail: Detail) -> String {
    prompt!(
        "continuation",
        objective = card.objective(),
        meter = Safe(&meter(goal)),
        card = Safe(&ledgers(card, detail))
    )
}

/// The goal and its whole card.
pub(crate) fn goal(goal: &Goal, card: &Card) -> String {
    prompt!(
        "goal",
        objective = card.objective(),
        status = goal.status.as_str(),
        meter = Safe(&meter(goal)),
        card = Safe(&ledgers(card, Detail::Full)),
    )
}

/// The part of the context that a goal adds. It holds nothing that changes from turn to turn.
pub(crate) fn goal_context(goal: &Goal, card: &Card) -> String {
    let mut text = match goal.is_active() {
        true => prompt!("context.goal", objective = card.objective()),
        false => prompt!("context.stopped_goal", objective = card.objective()),
    };
    if let (Some(users), Some(_)) = (&card.users_objective, &card.models_objective) {
        text.push('\n');
        text += &prompt!("context.users_objective", objective = users.as_str());
    }
    push_list(&mut text, prompt!("context.constraints"), card.constraints());
    text
}

pub(crate) fn plan_context(config: &Config, file: &str) -> String {
    let enforcement = match config.plan.enforcement {
        Enforcement::ReadOnly => prompt!("context.plan.enforced"),
        Enforcement::Guidance => prompt!("context.plan.guidance"),
    };
    prompt!("context.plan", enforcement = Safe(enforcement), file = file, tool = config.plan.tool.as_str())
}

fn meter(goal: &Goal) -> String {
    let (used, turns) = (goal.meter.tokens, goal.meter.turns);
    let mut text = String::with_capacity(96);
    let _ = match goal.token_budget {
        Some(budget) => write!(
            text,
            "Tokens: {used} of {budget} used, {} left. Turns: {turns}.",
            budget.saturating_sub(used)
        ),
        None => write!(text, "Tokens: {used} used, no budget. Turns: {turns}."),
    };
    text
}

fn ledgers(card: &Card, detail: Detail) -> String {
    let mut text = String::new();
    push_list(
        &mut text,
        "Checks:",
        card.checks.views().iter().map(|it| format!("{} ({})", it.command, it.state)),
    );
    push_findings(&mut text, card);
    push_list(&mut text, "Blockers:", &card.blockers.0);
    push_list(&mut text, "Next steps:", &card.next_steps);
    let modified = &card.files_modified.0;
    let left_out = if detail == Detail::Brief { modified.len().saturating_sub(FILES_IN_BRIEF) } else { 0 };
    push_list(&mut text, "Files modified lately:", modified.iter().skip(left_out));
    if detail == Detail::Full {
        push_list(&mut text, "Constraints:", card.constraints());
        push_list(&mut text, "Completion criteria:", &card.criteria.0);
        push_list(&mut text, "Decisions:", &card.decisions.0);
        push_list(&mut text, "Files read lately:", &card.files_read.0);
        push_list(&mut text, "Commands run lately:", &card.commands_run.0);
        push_list(&mut text, "Where to find detail:", &card.handles.0);
        push_list(&mut text, "The user's last instruction, already received:", &card.last_instruction);
    }
    text
}

pub(crate) fn push_findings(out: &mut String, card: &Card) {
    push_list(
        out,
        "Open findings:",
        card.findings.iter().map(|finding| format!("{}: {}", finding.id, finding.text)),
    );
}

/// Appends nothing for an empty list. Lines are indented, so that no entry can pose as a heading.
fn push_list(out: &mut String, heading: &str, entries: impl IntoIterator<Item: AsRef<str>>) {
    for (index, entry) in entries.into_iter().enumerate() {
        if index == 0 {
            out.extend(["\n", heading]);
        }
        for (index, line) in entry.as_ref().lines().enumerate() {
            out.push_str(if index == 0 { "\n- " } else { "\n  " });
            push_escaped(out, line);
        }
    }
}

pub(crate) fn goal_tool() -> ToolSchema {
    tool("goal", prompt!("tool.goal"), include_str!("../../prompts/goal.json"))
}

pub(crate) fn question_tool() -> ToolSchema {
    tool("ask_user", prompt!("tool.ask_user"), include_str!("../../prompts/ask_user.json"))
}

pub(crate) fn plan_tool(name: PlanTool) -> ToolSchema {
    let (description, parameters) = match name {
        PlanTool::Resolve => (prompt!("tool.resolve"), include_str!("../../prompts/resolve.json")),
        PlanTool::ExitPlanMode => {
            (prompt!("tool.exit_plan_mode"), include_str!("../../prompts/exit_plan_mode.json"))
        }
    };
    tool(name.as_str(), description, parameters)
}

fn tool(name: &str, description: &str, parameters: &str) -> ToolSchema {
    ToolSchema { name: name.into(), description: description.into(), parameters: parameters.into() }
}
