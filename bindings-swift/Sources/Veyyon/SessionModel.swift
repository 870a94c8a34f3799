import Foundation
import Observation

/// A session that SwiftUI can observe. Send every input through it, so that `view` stays current.
@MainActor @Observable
public final class SessionModel {
    /// For queries, such as `context()` and `tools()`.
    public nonisolated let session: VeyyonSession
    /// Every effect, in order, for one consumer: the agent's loop. The model itself honours `wakeAt`,
    /// and `request` follows `ask`. Cancelling the task that reads it ends it for good.
    public nonisolated let effects: AsyncStream<Effect>
    public private(set) var view: SessionView
    /// Why `submit`, `answer`, `dismiss` or a wake-up failed, until it is set to `nil`.
    public var failure: (any Error)?

    private let outlet: AsyncStream<Effect>.Continuation
    @ObservationIgnored private var alarm: (atMs: UInt64, task: Task<Void, Never>)?

    public init(_ session: VeyyonSession) throws {
        self.session = session
        view = try session.view()
        (effects, outlet) = AsyncStream.makeStream()
        // A session that was just opened holds effects back until its first input.
        try send(.tick)
    }

    deinit {
        alarm?.task.cancel()
        outlet.finish()
    }

    /// The oldest open request: what a sheet should show.
    public var request: VeyyonRequest? { view.requests.first }

    /// Applies the input, and passes its effects to `effects`.
    public func send(_ input: Input) throws {
        try send { try $0.apply(input: input) }
    }

    /// The same with one of the session's own methods: `try model.send { try $0.turnEnded(turn) }`.
    public func send(_ input: (VeyyonSession) throws -> [Effect]) throws {
        for effect in try input(session) { outlet.yield(effect) }
        let latest = try session.view()
        if latest != view { view = latest }
        setAlarm()
    }

    /// Sends a line that the user typed.
    public func submit(_ line: String) {
        attempt(.userInput(text: line))
    }

    /// Sends the option that the user chose, with their text if it needs one.
    public func answer(_ request: VeyyonRequest, with option: RequestOption, text: String? = nil) {
        attempt(.answer(requestId: request.id, option: option.id, text: option.needsText ? text : nil))
    }

    /// Closes the request with no choice made.
    public func dismiss(_ request: VeyyonRequest) {
        attempt(.answer(requestId: request.id, option: "dismiss", text: nil))
    }

    /// A button's action cannot throw.
    private func attempt(_ input: Input) {
        do { try send(input) } catch { failure = error }
    }

    private func setAlarm() {
        guard view.wakeAtMs != alarm?.atMs else { return }
        alarm?.task.cancel()
        alarm = view.wakeAtMs.map { atMs in
            let seconds = Double(atMs) / 1000 - Date.now.timeIntervalSince1970
            let task = Task { [weak self] in
                // A far time would overflow the clock. A tick that comes early only sets the alarm again.
                try? await Task.sleep(for: .seconds(min(max(seconds, 0.001), 3600)))
                guard !Task.isCancelled, let self else { return }
                self.alarm = nil
                self.attempt(.tick)
            }
            return (atMs, task)
        }
    }
}
