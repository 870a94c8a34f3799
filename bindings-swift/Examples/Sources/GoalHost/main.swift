// A whole host: it runs a goal to completion, and asks on the terminal when a call needs approval.
// The model is a script and the shell is a toy, so that it runs anywhere.
import Veyyon

// The model makes one call a turn. It claims success too early, and the goal's check catches that.
var script = [
    (tool: "goal", args: #"{"op": "complete"}"#),
    (tool: "bash", args: #"{"command": "make release"}"#),
    (tool: "goal", args: #"{"op": "complete"}"#),
]
var released = false
var turn: UInt64 = 0

let session = try VeyyonSession(Config { $0.tools = ["bash": .shell] })
var pending = try session.setGoal("Build the release", checks: ["test -f release.tar"])

while !pending.isEmpty {
    switch pending.removeFirst() {
    case .startTurn(let offered, _, _):
        turn = offered
        pending += try session.turnStarted(turn)
        // A real host sends the prompt, session.context() and session.tools() to its model here.
        if script.isEmpty {
            pending += try session.turnEnded(turn)
        } else {
            let call = script.removeFirst()
            pending += try session.tokensUsed(Usage(input: 1200, output: 80))
            pending += try session.toolRequested("call-\(turn)", name: call.tool, args: call.args)
        }
    case .runTool(let callId, _, _):
        released = true
        pending += try session.toolFinished(callId, ok: true, output: "built release.tar")
        pending += try session.turnEnded(turn)
    case .perform(let callId, _, _):
        print(released ? "check passed" : "check failed")
        pending += try session.toolFinished(callId, ok: released, output: released ? "" : "release.tar is missing")
    case .toolResult, .endTurn:
        pending += try session.turnEnded(turn)
    case .ask(let request):
        let options = zip(1..., request.options)
        print(request.title, request.body, separator: "\n")
        for (number, option) in options { print("  \(number). \(option.label)") }
        let typed = readLine().flatMap { Int($0) }
        let option = options.first { $0.0 == typed }?.1
        let text = option?.needsText == true ? readLine() : nil
        pending += try session.answer(request.id, option: option?.id ?? "dismiss", text: text)
    case .notice(_, let text):
        print(text)
    case .steer, .wakeAt, .unhandled:
        break
    }
}

if let goal = try session.view().goal {
    print("goal \(goal.status), \(goal.tokensUsed) tokens")
}
