// A window with Veyyon's status bar and request sheet. Try `/plan`, `/permissions` or any message.
#if canImport(SwiftUI)
    import SwiftUI
    import Veyyon

    @main
    struct StatusApp: App {
        @State private var model = Result { try SessionModel(VeyyonSession(Config { $0.tools = ["bash": .shell] })) }

        var body: some Scene {
            Window("Veyyon", id: "chat") {
                switch model {
                case .success(let model): Chat(model: model)
                case .failure(let error): Text(error.localizedDescription)
                }
            }
        }
    }

    struct Chat: View {
        let model: SessionModel
        @State private var line = ""
        @State private var log = ""

        var body: some View {
            VStack(alignment: .leading) {
                ScrollView { Text(log).frame(maxWidth: .infinity, alignment: .leading) }
                TextField("Message or /command", text: $line).onSubmit {
                    model.submit(line)
                    line = ""
                }
                HStack {
                    ForEach(model.view.segments, id: \.self) { segment in
                        Text(segment.text).foregroundStyle(color(segment.tone))
                    }
                    if let failure = model.failure { Text(failure.localizedDescription).foregroundStyle(.red) }
                }
            }
            .padding()
            .sheet(item: .constant(model.request)) { request in
                RequestSheet(model: model, request: request).interactiveDismissDisabled()
            }
            .task {
                for await effect in model.effects {
                    do { try handle(effect) } catch { model.failure = error }
                }
            }
        }

        private func color(_ tone: Tone) -> Color {
            switch tone {
            case .normal: .secondary
            case .accent: .accentColor
            case .warning: .orange
            }
        }

        /// Stands in for an agent: each turn asks to run `make`, and ends.
        private func handle(_ effect: Effect) throws {
            switch effect {
            case .startTurn(let turn, _, _):
                try model.send { try $0.turnStarted(turn) }
                try model.send { try $0.toolRequested("call-\(turn)", name: "bash", args: #"{"command": "make"}"#) }
            case .runTool(let callId, _, _):
                log += "A real agent would run `make` now.\n"
                try model.send { try $0.toolFinished(callId, ok: true) }
                try endTurn()
            case .toolResult(_, let text, _):
                log += text + "\n"
                try endTurn()
            case .notice(_, let text):
                log += text + "\n"
            default:
                break
            }
        }

        private func endTurn() throws {
            if let turn = model.view.turn, turn.running { try model.send { try $0.turnEnded(turn.id) } }
        }
    }

    /// One sheet serves approvals, plan reviews, questions, confirmations and pickers.
    struct RequestSheet: View {
        let model: SessionModel
        let request: VeyyonRequest
        @State private var text = ""

        var body: some View {
            VStack(alignment: .leading) {
                Text(request.title).font(.headline)
                ScrollView { Text(request.body).monospaced().textSelection(.enabled) }
                if request.options.contains(where: \.needsText) { TextField("Your reply", text: $text) }
                ForEach(request.options) { option in
                    Button(option.label) { model.answer(request, with: option, text: text) }
                        .disabled(option.needsText && text.isEmpty)
                }
                Button("Dismiss", role: .cancel) { model.dismiss(request) }.keyboardShortcut(.cancelAction)
            }
            .padding()
            .frame(minWidth: 420, minHeight: 280)
        }
    }
#else
    @main
    struct StatusApp {
        static func main() { print("This example needs SwiftUI.") }
    }
#endif
