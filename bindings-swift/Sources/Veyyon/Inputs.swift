// One method for each input. Each returns the effects, and takes `nowMs`, which defaults to the system clock.
extension VeyyonSession {
    /// A line that the user typed: a slash command or a message.
    public func userInput(_ text: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .userInput(text: text), nowMs: nowMs)
    }

    /// A message that is never read as a command, for text from elsewhere.
    public func userMessage(_ text: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .userMessage(text: text), nowMs: nowMs)
    }

    /// `/goal set`
    public func setGoal(
        _ objective: String, tokenBudget: UInt64? = nil, checks: [String] = [], nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .setGoal(objective: objective, tokenBudget: tokenBudget, checks: checks), nowMs: nowMs)
    }

    /// `/goal show`
    public func showGoal(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .showGoal, nowMs: nowMs)
    }

    /// `/goal pause`
    public func pauseGoal(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .pauseGoal, nowMs: nowMs)
    }

    /// `/goal resume`
    public func resumeGoal(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .resumeGoal, nowMs: nowMs)
    }

    /// `/goal drop`
    public func dropGoal(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .dropGoal, nowMs: nowMs)
    }

    /// `/goal budget`. `nil` lifts the budget.
    public func setBudget(_ tokenBudget: UInt64?, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .setBudget(tokenBudget: tokenBudget), nowMs: nowMs)
    }

    /// `/goal add-check`
    public func addCheck(_ command: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .addCheck(command: command), nowMs: nowMs)
    }

    /// `/goal add-constraint`
    public func addConstraint(_ text: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .addConstraint(text: text), nowMs: nowMs)
    }

    /// `/guided-goal`
    public func guidedGoal(_ idea: String? = nil, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .guidedGoal(idea: idea), nowMs: nowMs)
    }

    /// A reviewer's finding, which blocks completion until it is closed.
    public func openFinding(_ id: String, text: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .openFinding(id: id, text: text), nowMs: nowMs)
    }

    /// A finding is dealt with.
    public func closeFinding(_ id: String, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .closeFinding(id: id), nowMs: nowMs)
    }

    /// `/plan`, or Shift+Tab.
    public func togglePlan(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .togglePlan, nowMs: nowMs)
    }

    /// `/plan <prompt>`
    public func enterPlan(_ prompt: String? = nil, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .enterPlan(prompt: prompt), nowMs: nowMs)
    }

    /// `/plan off`
    public func leavePlan(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .leavePlan, nowMs: nowMs)
    }

    /// `/plan-review`
    public func reviewPlan(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .reviewPlan, nowMs: nowMs)
    }

    /// `/vibe`
    public func toggleVibe(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .toggleVibe, nowMs: nowMs)
    }

    /// `/permission <preset>`
    public func setPermission(_ preset: SandboxMode, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .setPermission(preset: preset), nowMs: nowMs)
    }

    /// `/permissions`
    public func pickPermission(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .pickPermission, nowMs: nowMs)
    }

    /// `/preset`. With no name it opens a picker.
    public func setPreset(_ name: String? = nil, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .setPreset(name: name), nowMs: nowMs)
    }

    /// `/settings`
    public func showSettings(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .showSettings, nowMs: nowMs)
    }

    /// `/settings <key> <value>`
    public func setSetting(_ key: Setting, value: Bool, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .setSetting(key: key, value: value), nowMs: nowMs)
    }

    /// The host is about to run that turn. A stale one gets `endTurn`.
    public func turnStarted(_ turn: UInt64, nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .turnStarted(turn: turn), nowMs: nowMs)
    }

    /// A model response was billed. Figures that repeat a `responseId` are its running totals.
    public func tokensUsed(
        _ usage: Usage, responseId: String? = nil, nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .tokensUsed(usage: usage, responseId: responseId), nowMs: nowMs)
    }

    /// The model wants a tool. `args` is JSON text, and `agent` names a subagent.
    public func toolRequested(
        _ callId: String, name: String, args: String, agent: String? = nil, nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .toolRequested(callId: callId, name: name, args: args, agent: agent), nowMs: nowMs)
    }

    /// A `runTool` or a `perform` is done.
    public func toolFinished(
        _ callId: String, ok: Bool, output: String = "", nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .toolFinished(callId: callId, ok: ok, output: output), nowMs: nowMs)
    }

    /// The turn is over. `retryAtMs` goes with the outcome `retryable`.
    public func turnEnded(
        _ turn: UInt64, outcome: Outcome = .done, retryAtMs: UInt64? = nil, nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .turnEnded(turn: turn, outcome: outcome, retryAtMs: retryAtMs), nowMs: nowMs)
    }

    /// The user's reply to an `ask`. Any request takes the option `dismiss`.
    public func answer(
        _ requestId: String, option: String, text: String? = nil, nowMs: UInt64? = nil
    ) throws -> [Effect] {
        try apply(input: .answer(requestId: requestId, option: option, text: text), nowMs: nowMs)
    }

    /// A wake time came.
    public func tick(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .tick, nowMs: nowMs)
    }

    /// The host compacted the history.
    public func compacted(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .compacted, nowMs: nowMs)
    }

    /// The process restarted.
    public func reopened(nowMs: UInt64? = nil) throws -> [Effect] {
        try apply(input: .reopened, nowMs: nowMs)
    }
}
