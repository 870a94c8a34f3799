import Foundation
import Observation
import Veyyon
import XCTest

final class SessionTests: XCTestCase {
    func testAConfigStartsFromRustsDefaults() throws {
        XCTAssertEqual(Config(), try Config(json: "{}"))
        let built = Config {
            $0.tools = ["bash": .shell, "save": VeyyonTool(kind: .write, pathKeys: ["to"])]
            $0.permissions.programs = ["fortune": Program { $0.effect = .reads }]
            $0.presets = ["planner": [.plan]]
            $0.goal.maxTurns = nil
        }
        let json = """
            {"tools": {"bash": "shell", "save": {"kind": "write", "path_keys": ["to"]}},
             "permissions": {"programs": {"fortune": {"effect": "reads"}}},
             "presets": {"planner": ["plan"]}, "goal": {"max_turns": "off"}}
            """
        XCTAssertEqual(built, try Config(json: json))
        XCTAssertEqual(try VeyyonSession(built).config().config().presets, built.presets)
    }

    func testAnErrorIsTypedAndReadable() {
        XCTAssertThrowsError(try Config(json: #"{"workspce": "/w"}"#)) { error in
            guard case VeyyonError.Config(let message) = error else { return XCTFail("\(error)") }
            XCTAssert(message.contains("Did you mean `workspace`?"))
            XCTAssertEqual(error.localizedDescription, message)
        }
    }

    func testTextCrossesUnchanged() throws {
        let text = "\u{FEFF}é 👩‍👩‍👧 \0 \"e\u{301}\"\r\nend"
        guard case .startTurn(_, let prompt, .user) = try VeyyonSession().userMessage(text).last else {
            return XCTFail("no turn")
        }
        XCTAssertEqual(Array(prompt.utf8), Array(text.utf8))
    }

    func testHelpers() throws {
        let usage = try Usage(format: .anthropic, json: #"{"input_tokens": 30, "output_tokens": 12}"#)
        XCTAssertEqual(usage, Usage(input: 30, output: 12))
        XCTAssertEqual(try parseTokenCount(text: "50k"), 50_000)
        XCTAssertEqual(try nearestCommand(typed: "/gaol"), "/goal")
        XCTAssertFalse(try printable(text: "\u{1B}[2J").contains("\u{1B}"))
        XCTAssert(slashCommands().contains { $0.name == "/goal set" })
    }

    func testAFileIsLockedAndKeepsTheCard() throws {
        let folder = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        defer { try? FileManager.default.removeItem(at: folder) }
        try Data("[goal]\ntoken_budget = 900\n".utf8).write(to: folder.appending(path: "veyyon.toml"))
        let config = try LoadedConfig(config: Config(path: folder.path + "/veyyon.toml"))
        let open = { try VeyyonSession.open(path: folder.path + "/session.jsonl", config: config) }

        let first = try open()
        _ = try first.setGoal("Survive") + first.addConstraint("No force")
        XCTAssertThrowsError(try open()) { error in
            guard case VeyyonError.Locked = error else { return XCTFail("\(error)") }
        }
        try first.close()
        XCTAssertThrowsError(try first.pauseGoal())

        let goal = try XCTUnwrap(open().view().goal)
        XCTAssertEqual(goal.constraints, ["No force"])
        XCTAssertEqual(goal.tokenBudget, 900)
        XCTAssertEqual(goal.stopReason, .reopened)
    }

    func testEightThreadsLoseNoToken() throws {
        let session = try VeyyonSession()
        _ = try session.setGoal("Count") + session.turnStarted(1)
        let threads = DispatchGroup()
        for thread in 0..<8 {
            threads.enter()
            Thread.detachNewThread {
                for report in 0..<1000 {
                    _ = try! session.tokensUsed(Usage(input: 7, output: 3), responseId: "\(thread)-\(report)")
                }
                threads.leave()
            }
        }
        threads.wait()
        XCTAssertEqual(try session.view().goal?.tokensUsed, 80_000)
    }
}

// On Linux, XCTest sends the test case to the main actor.
final class SessionModelTests: XCTestCase, @unchecked Sendable {
    @MainActor final class Flag { var isSet = false }

    @MainActor func testTheStatusBarAndSheetFollowTheSession() async throws {
        let model = try SessionModel(VeyyonSession(Config { $0.tools = ["bash": .shell] }))
        let redrawn = Flag()
        withObservationTracking { _ = model.request } onChange: { MainActor.assumeIsolated { redrawn.isSet = true } }
        try model.send { try $0.toolRequested("c1", name: "bash", args: #"{"command": "make"}"#) }
        XCTAssert(redrawn.isSet)

        let request = try XCTUnwrap(model.request)
        model.answer(request, with: try XCTUnwrap(request.options.first { $0.id == "allow_once" }))
        XCTAssertNil(model.request)
        var effects: [Effect] = []
        for await effect in model.effects.prefix(2) { effects.append(effect) }
        XCTAssertEqual(effects, [.ask(request: request), .runTool(callId: "c1", sandbox: .workspaceWrite, repeat: false)])

        model.submit("/permissions")
        model.dismiss(try XCTUnwrap(model.request))
        XCTAssertNil(model.request)
        model.submit("/plan")
        XCTAssert(model.view.segments.contains(Segment(text: "plan", tone: .accent)))
        XCTAssertNil(model.failure)

        var forged = request
        forged.id = "never issued"
        model.dismiss(forged)
        XCTAssert(model.failure is VeyyonError)
    }

    @MainActor func testItWakesTheSession() async throws {
        let model = try SessionModel(VeyyonSession())
        let soon = UInt64(Date.now.timeIntervalSince1970 * 1000) + 1000
        try model.send { try $0.setGoal("Wait") + $0.turnStarted(1) + $0.turnEnded(1, outcome: .retryable, retryAtMs: soon) }
        XCTAssertNotNil(model.view.wakeAtMs)
        XCTAssertNil(model.view.turn)
        for _ in 0..<600 where model.view.turn == nil { try await Task.sleep(for: .milliseconds(50)) }
        XCTAssertEqual(model.view.turn?.origin, .goal)
    }
}
