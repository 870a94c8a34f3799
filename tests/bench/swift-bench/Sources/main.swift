// Times the Swift package, and prints `name<TAB>nanoseconds`. `tests/bench/swift` builds and runs it.
import Foundation
import Veyyon

func report(_ name: String, _ work: () throws -> Void) throws {
    func each(of times: Int) throws -> Double {
        try ContinuousClock().measure { for _ in 0..<times { try work() } } / .nanoseconds(times)
    }
    let times = 1 + Int(3e5 / (try each(of: 10)))
    print("\(name)\t\(Int(try (0..<101).map { _ in try each(of: times) }.sorted()[50]))")
}

/// A session under an active goal, 1,000 turns in.
struct Run {
    let session: VeyyonSession
    var output = String(repeating: "x", count: 200)
    private var offered: UInt64 = 0
    private var calls = 0

    init(_ session: VeyyonSession) throws {
        self.session = session
        take(try session.setGoal("Make the tests pass"))
        for _ in 0..<1000 { try turn() }
    }

    mutating func turn() throws {
        _ = try session.turnStarted(offered)
        for _ in 0..<3 {
            calls += 1
            let id = "c\(calls)"
            _ = try session.tokensUsed(Usage(input: 1200, output: 80), responseId: id)
            let effects = try session.toolRequested(id, name: "read", args: #"{"path":"src/f\#(calls).rs"}"#)
            guard case .runTool = effects.first else { fatalError("the call was refused: \(effects)") }
            _ = try session.toolFinished(id, ok: true, output: output)
        }
        take(try session.turnEnded(offered))
    }

    private mutating func take(_ effects: [Effect]) {
        guard case .startTurn(let turn, _, _) = effects.last else { fatalError("the goal stopped: \(effects)") }
        offered = turn
    }
}

let settings = Config {
    $0.workspace = "/w"
    $0.resolveLinks = false
    $0.tools = ["bash": .shell, "read": .read, "write": .write]
    $0.goal.maxTurns = nil
}
let config = try LoadedConfig(config: settings)
let file = FileManager.default.temporaryDirectory.appending(path: "\(UUID()).jsonl").path
try Run(.open(path: file, config: config)).session.close()
var run = try Run(VeyyonSession(config: config))
let session = run.session
let snapshot = try session.snapshot()

try report("context") { _ = try session.context() }
try report("snapshot") { _ = try session.snapshot() }
try report("restore") { _ = try VeyyonSession.restore(snapshot: snapshot, config: config) }
try report("open") { try VeyyonSession.open(path: file, config: config).close() }
try FileManager.default.removeItem(atPath: file)
try report("new") { _ = try VeyyonSession(settings) }
try report("turn") { try run.turn() }
run.output = String(repeating: "x", count: 100_000)
try report("turn_large") { try run.turn() }

for (name, times) in [("verdict", 1), ("verdict_large", 200)] {
    let command = Array(repeating: "git log --oneline -20 | head -5", count: times).joined(separator: " && ")
    let args = #"{"command":"\#(command)"}"#
    try report(name) {
        guard try session.check(name: "bash", args: args).decision == .allow else { fatalError("not allowed") }
    }
}
