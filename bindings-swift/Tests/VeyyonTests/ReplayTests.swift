import Foundation
import Veyyon
import XCTest

/// Replays the scenarios' transcripts through the typed methods, and compares the typed results.
final class ReplayTests: XCTestCase {
    func testTranscripts() throws {
        let path = try XCTUnwrap(
            ProcessInfo.processInfo.environment["VEYYON_TRANSCRIPTS"], "tests/checks/swift sets this")
        let lines = try Data(contentsOf: URL(fileURLWithPath: path)).split(separator: UInt8(ascii: "\n"))
        var steps = 0
        for line in lines {
            let scenario = try JSONDecoder().decode(JSON.self, from: line)
            let config = try LoadedConfig(config: Config(json: scenario["config"].encoded))
            var session = try VeyyonSession(config: config)
            for (index, step) in scenario["steps"].items.enumerated() {
                steps += 1
                if step["op"].text == "restore" {
                    session = try .restore(snapshot: session.snapshot(), config: config)
                    continue
                }
                let expected = [step["error"], step["effects"], step["result"]].first { $0 != .null }
                let actual = try run(step, on: session)
                if actual != expected {
                    return XCTFail("\(scenario["name"].text), step \(index): \(step.encoded)\ngave \(actual.encoded)")
                }
            }
        }
        XCTAssertGreaterThan(steps, 0)
        print("Swift replayed \(lines.count) scenarios, \(steps) steps")
    }

    private func run(_ step: JSON, on session: VeyyonSession) throws -> JSON {
        switch step["op"].text {
        case "apply":
            do {
                return JSON(reflecting: try apply(step["input"], at: step["now_ms"].count, to: session))
            } catch let error as VeyyonError {
                return JSON(reflecting: error)["type"]
            }
        case "view": return JSON(reflecting: try session.view())
        case "context": return JSON(reflecting: try session.context())
        case "tools": return JSON(reflecting: try session.tools())
        case "check":
            return JSON(
                reflecting: try session.check(name: step["name"].text, args: step["args"].text, agent: step["agent"].maybe?.text))
        case "assemble":
            let size = { step["slots"][$0].count }
            let slots = ContextSlots(
                systemRules: size("system_rules"), goalCard: size("goal_card"),
                activeInstructions: size("active_instructions"), freshTail: size("fresh_tail"),
                compactionPrefix: size("compaction_prefix"), retrievedDetail: size("retrieved_detail"))
            return JSON(reflecting: try session.assemble(slots: slots, window: step["window"].maybe?.count))
        case let other: fatalError("no step \(other)")
        }
    }

    private func apply(_ input: JSON, at now: UInt64, to s: VeyyonSession) throws -> [Effect] {
        let text = { input[$0].text }
        let optional = { input[$0].maybe?.text }
        let (turn, budget) = (input["turn"].count, input["token_budget"].maybe?.count)
        switch text("type") {
        case "user_input": return try s.userInput(text("text"), nowMs: now)
        case "user_message": return try s.userMessage(text("text"), nowMs: now)
        case "set_goal":
            return try s.setGoal(text("objective"), tokenBudget: budget, checks: input["checks"].items.map(\.text), nowMs: now)
        case "show_goal": return try s.showGoal(nowMs: now)
        case "pause_goal": return try s.pauseGoal(nowMs: now)
        case "resume_goal": return try s.resumeGoal(nowMs: now)
        case "drop_goal": return try s.dropGoal(nowMs: now)
        case "set_budget": return try s.setBudget(budget, nowMs: now)
        case "add_check": return try s.addCheck(text("command"), nowMs: now)
        case "add_constraint": return try s.addConstraint(text("text"), nowMs: now)
        case "guided_goal": return try s.guidedGoal(optional("idea"), nowMs: now)
        case "open_finding": return try s.openFinding(text("id"), text: text("text"), nowMs: now)
        case "close_finding": return try s.closeFinding(text("id"), nowMs: now)
        case "toggle_plan": return try s.togglePlan(nowMs: now)
        case "enter_plan": return try s.enterPlan(optional("prompt"), nowMs: now)
        case "leave_plan": return try s.leavePlan(nowMs: now)
        case "review_plan": return try s.reviewPlan(nowMs: now)
        case "toggle_vibe": return try s.toggleVibe(nowMs: now)
        case "set_permission": return try s.setPermission(input["preset"].word(), nowMs: now)
        case "pick_permission": return try s.pickPermission(nowMs: now)
        case "set_preset": return try s.setPreset(optional("name"), nowMs: now)
        case "show_settings": return try s.showSettings(nowMs: now)
        case "set_setting": return try s.setSetting(input["key"].word(), value: input["value"] == .bool(true), nowMs: now)
        case "turn_started": return try s.turnStarted(turn, nowMs: now)
        case "tokens_used":
            let count = { input["usage"][$0].count }
            let usage = Usage(
                input: count("input"), output: count("output"), cacheRead: count("cache_read"), cacheWrite: count("cache_write"))
            return try s.tokensUsed(usage, responseId: optional("response_id"), nowMs: now)
        case "tool_requested":
            return try s.toolRequested(text("call_id"), name: text("name"), args: text("args"), agent: optional("agent"), nowMs: now)
        case "tool_finished":
            return try s.toolFinished(text("call_id"), ok: input["ok"] == .bool(true), output: text("output"), nowMs: now)
        case "turn_ended":
            return try s.turnEnded(turn, outcome: input["outcome"].word(), retryAtMs: input["retry_at_ms"].maybe?.count, nowMs: now)
        case "answer": return try s.answer(text("request_id"), option: text("option"), text: optional("text"), nowMs: now)
        case "tick": return try s.tick(nowMs: now)
        case "compacted": return try s.compacted(nowMs: now)
        case "reopened": return try s.reopened(nowMs: now)
        case let other: fatalError("the input \(other) needs a method in Inputs.swift, and a line here")
        }
    }
}
