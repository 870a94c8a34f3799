//! Questions that change nothing.

use super::Session;
use super::questions::INTERVIEW_QUESTIONS;
use crate::args::Args;
use crate::assembler::{self, WINDOW_CEILING};
use crate::gate::Subject;
use crate::plan::Approved;
use crate::text::clipped;
use crate::{
    ContextPlan, ContextSlots, Decision, GoalView, LoadedConfig, Mode, OWN_TOOLS, SessionView, ToolSchema,
    TurnView, Verdict, limits, prompts,
};

impl Session {
    pub fn config(&self) -> &LoadedConfig {
        &self.loaded
    }

    /// The time of the latest input.
    pub fn now_ms(&self) -> u64 {
        self.state.now_ms
    }

    /// Enough to redraw a UI from nothing.
    pub fn view(&self) -> SessionView {
        let (state, plan) = (&self.state, &self.settings().plan);
        let (permission, approval_policy) = self.permission();
        let segments = self.segments();
        SessionView {
            mode: self.mode(),
            pending_mode: state.plan.pending.map(|_| if state.plan.on { Mode::Normal } else { Mode::Plan }),
            permission,
            approval_policy,
            preset: self.preset().into(),
            status_line: segments.iter().map(|segment| segment.text.as_str()).collect::<Vec<_>>().join(" "),
            segments,
            plan_file: state.plan.file().map(String::from),
            needs_write_tool: state.plan.on,
            model: plan.model.clone().filter(|_| state.plan.on),
            reasoning_effort: plan.reasoning_effort.clone().filter(|_| state.plan.on),
            goal: self.goal_view(),
            turn: state.turns.current.as_ref().map(|turn| TurnView {
                id: turn.id,
                origin: turn.origin,
                running: turn.running,
                prompt: (!turn.running).then(|| self.prompt_of(turn)),
            }),
            requests: state.requests.iter().map(|open| open.request.clone()).collect(),
            // A time that has passed is a resume that waits for another mode to end, and no tick can help it.
            wake_at_ms: state
                .goal
                .as_ref()
                .and_then(|goal| goal.wake_at_ms)
                .filter(|at_ms| *at_ms > state.now_ms),
        }
    }

    pub(super) fn goal_view(&self) -> Option<GoalView> {
        let (goal, card) = (self.state.goal.as_ref()?, &self.state.card);
        let checks = card.checks.views();
        let approved_plan = self.state.plan.for_goal.as_ref();
        Some(GoalView {
            id: format!("goal-{}-{}", goal.created_at, goal.number),
            objective: card.objective().into(),
            status: goal.status,
            token_budget: goal.token_budget,
            tokens_used: goal.meter.tokens,
            cache_read_tokens: goal.meter.cache_read_tokens,
            time_used_seconds: goal.meter.time_ms / 1000,
            turns: goal.meter.turns,
            created_at: goal.created_at,
            updated_at: goal.updated_at,
            stop_reason: goal.stop_reason(),
            constraints: card.constraints().cloned().collect(),
            known_decisions: card.decisions.to_vec(),
            blockers: card.blockers.to_vec(),
            completion_criteria: checks
                .iter()
                .map(|check| check.command.clone())
                .chain(card.criteria.to_vec())
                .collect(),
            current_plan: card
                .next_steps
                .clone()
                .or_else(|| approved_plan.map(|approved| approved.text.clone())),
            files_read: card.files_read.to_vec(),
            files_modified: card.files_modified.to_vec(),
            commands_run: card.commands_run.to_vec(),
            verification_state: checks,
            reviewer_open_findings: card.findings.clone(),
            context_budget: self.settings().goal.context_budget.min(WINDOW_CEILING),
            last_material_user_instruction: card.last_instruction.clone(),
            retrieved_detail_handles: card.handles.to_vec(),
        })
    }

    /// The text to add to the model's instructions. It is the same, byte for byte, until the mode, the objective or
    /// the constraints change, so prompt caches hold.
    pub fn context(&self) -> String {
        let state = &self.state;
        let record = |plan: &Option<Approved>| {
            let plan = plan.as_ref().filter(|_| !state.plan.on)?;
            Some(prompt!(
                "context.approved_plan",
                revision = u64::from(plan.revision),
                plan = plan.text.trim_end()
            ))
        };
        let parts = [
            state.plan.file().map(|file| prompts::plan_context(self.settings(), file)),
            state.vibe.then(|| prompt!("context.vibe").into()),
            state.interview.as_ref().map(|_| prompt!("context.interview", questions = INTERVIEW_QUESTIONS)),
            state.unfinished_goal().map(|goal| prompts::goal_context(goal, &state.card)),
            record(&state.plan.for_goal).filter(|_| state.is_goal_active() || state.plan.approved.is_none()),
            record(&state.plan.approved),
        ];
        parts.into_iter().flatten().reduce(|text, part| text + "\n\n" + &part).unwrap_or_default()
    }

    /// Veyyon's own tools that are now on offer.
    pub fn tools(&self) -> Vec<ToolSchema> {
        let state = &self.state;
        let may_create = self.settings().goal.model_can_create && self.is_available(Mode::Goal).is_ok();
        // A completed goal keeps the tool to the end of its turn, in case the model calls it again.
        let has_goal =
            state.unfinished_goal().is_some() || (state.turns.is_charged() && state.is_turn_running());
        let tools = [
            (may_create || has_goal || state.interview.is_some()).then(prompts::goal_tool),
            self.can_ask().then(prompts::question_tool),
            state.plan.on.then(|| prompts::plan_tool(self.settings().plan.tool)),
        ];
        tools.into_iter().flatten().collect()
    }

    /// What the gate would do with this call now. `args` is JSON text, and `agent` names a subagent.
    pub fn check(&self, name: &str, args: &str, agent: Option<&str>) -> Verdict {
        let verdict = |decision, reason: &str| Verdict { decision, reason: reason.into(), rule: None };
        if args.len() > limits::TEXT_BYTES {
            return verdict(Decision::Deny, "The arguments are longer than the limit of 16 MiB.");
        }
        match Args::parse(args) {
            Err(error) => verdict(
                Decision::Deny,
                &format!("The arguments are not a JSON object: {}.", clipped(&error.to_string(), 200)),
            ),
            Ok(_) if OWN_TOOLS.contains(&name) => {
                verdict(Decision::Allow, "Veyyon answers this tool itself.")
            }
            Ok(args) => self
                .verdict(Subject::Tool { name, args: &args }, agent.is_some_and(|agent| !agent.is_empty())),
        }
    }

    /// What the gate would do with this shell command now, run from the workspace.
    pub fn check_command(&self, command: &str) -> Verdict {
        self.verdict(Subject::Command(command), false)
    }

    fn verdict(&self, subject: Subject<'_>, is_subagent: bool) -> Verdict {
        let judgement = self.judge(subject, is_subagent);
        Verdict { decision: judgement.decision, reason: judgement.reason.into_owned(), rule: judgement.rule }
    }

    /// Says what to keep of a model request with these sizes. The window defaults to `goal.context_budget`.
    pub fn assemble(&self, sizes: ContextSlots, window: Option<u64>) -> ContextPlan {
        assembler::assemble(sizes, window.unwrap_or(self.settings().goal.context_budget))
    }
}
