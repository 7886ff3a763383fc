package dev.freshet.jobs.refresh;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.freshet.connectors.alter.Redefinition;
import dev.freshet.connectors.format.ViewDefinition;
import dev.freshet.connectors.format.ViewProperties;
import dev.freshet.connectors.group.GroupStep;
import dev.freshet.jobs.continuous.Flush;
import dev.freshet.jobs.session.Groups;
import dev.freshet.jobs.session.LakeTable;
import dev.freshet.jobs.session.Session;
import dev.freshet.jobs.session.View;
import dev.freshet.operators.expression.ViewFailure;
import dev.freshet.planner.statement.Statement;
import dev.freshet.planner.statement.StatementException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The refreshes that one of a view sets off: those of the views that it reads and of its group,
 * each once, and all to the same {@link Pins}. It can outlast its session.
 */
final class RefreshOrder {
  /** What was asked of the one view. The others get a plain refresh. */
  record Request(String view, Statement.RefreshView statement, @Nullable StringBuilder analysis) {
    boolean isFor(RefreshedView target) {
      return target.address().uuid().equals(view);
    }

    Statement.RefreshView statementFor(RefreshedView target) {
      return isFor(target) ? statement : Statement.RefreshView.of(List.of(target.name()), true);
    }

    @Nullable StringBuilder analysisFor(RefreshedView target) {
      return isFor(target) ? analysis : null;
    }
  }

  /** It gives the results of the views that it has refreshed, by their UUIDs. */
  private interface Step {
    Map<String, RefreshResult> run(Pins pins, Request request);
  }

  private final Session session;
  private final boolean isScheduled;
  private final List<Step> steps = new ArrayList<>();
  private final List<View> suspended = new ArrayList<>();
  private final Set<String> seen = new HashSet<>();

  private final Map<String, List<LakeTable>> bases = new HashMap<>();
  private final RefreshedView.Indexes indexes = new RefreshedView.Indexes();
  private boolean isSuccessorInAGroup;

  private final boolean refreshesInputs;

  private RefreshOrder(Session session, boolean isScheduled, boolean refreshesInputs) {
    this.session = session;
    this.isScheduled = isScheduled;
    this.refreshesInputs = refreshesInputs;
  }

  /** An index only follows its table, and a suspended view stays as it is. */
  static RefreshOrder of(Session session, View view, boolean isScheduled) {
    if (view.isContinuous()) {
      throw new ViewFailure("another statement has made it continuous");
    }
    RefreshOrder order = new RefreshOrder(session, isScheduled, true);
    order.add(view, Map.of());
    return order;
  }

  /** For a view that is shown with the properties by which it is to join a group. */
  static RefreshOrder joining(Session session, View view, Map<String, String> properties) {
    RefreshOrder order = new RefreshOrder(session, false, true);
    order.add(view, properties);
    return order;
  }

  /** A new view takes the views that it reads as they are, unless they must agree. */
  static RefreshOrder firstBuild(Session session, View view) {
    RefreshOrder order =
        new RefreshOrder(session, false, hasTwoPaths(session, view, new HashSet<>()));
    order.add(view, Map.of());
    return order;
  }

  private static boolean hasTwoPaths(Session session, View view, Set<String> reached) {
    ViewDefinition definition = view.definition();
    return definition.tables().stream()
        .anyMatch(
            base ->
                !reached.add(base.uuid())
                    || session
                        .findBound(base, view.catalogOf(definition, base))
                        .flatMap(View::of)
                        .filter(below -> hasTwoPaths(session, below, reached))
                        .isPresent());
  }

  /**
   * The same for a view's next definition, which the view is shown with. A member of a group is
   * built at the position that the group has.
   */
  static RefreshOrder successor(Session session, View next, Redefinition redefinition, View old) {
    boolean isMember = next.group().equals(old.group()) && GroupStep.of(old.table()) > 0;
    RefreshOrder order =
        new RefreshOrder(session, false, !isMember && hasTwoPaths(session, next, new HashSet<>()));
    order.isSuccessorInAGroup = isMember;
    order.seen.add(next.storage().uuid());
    order.addInputs(next);
    RefreshedView target = RefreshedView.of(session, next);
    order.steps.add(
        (pins, request) -> {
          Redefinition placed =
              isMember ? atTheStepOf(session, old, redefinition, pins) : redefinition;
          RefreshResult result =
              RefreshQueue.run(target.redefinedBy(placed), request.statement(), null, pins);
          return Map.of(request.view(), result);
        });
    return order;
  }

  private static Redefinition atTheStepOf(Session session, View old, Redefinition next, Pins pins) {
    old.table().refresh();
    List<View> members = new ArrayList<>(Groups.others(session, old));
    members.add(old);
    if (members.stream().anyMatch(one -> GroupStep.of(one.table()) != GroupStep.of(old.table()))) {
      return next;
    }
    members.forEach(member -> pins.add(member.storage().address(), member.table()));
    return next.with(
        ViewProperties.GROUP_STEP, old.properties().text(ViewProperties.GROUP_STEP).orElse(""));
  }

  private List<LakeTable> basesOf(View view) {
    return bases.computeIfAbsent(view.storage().uuid(), unused -> view.baseTables(session));
  }

  private RefreshedView target(View view) {
    RefreshedView target = RefreshedView.of(session, view, basesOf(view), indexes);
    return isScheduled ? target.scheduled() : target;
  }

  private void add(View view, Map<String, String> joining) {
    seen.add(view.storage().uuid());
    if (view.isContinuous() || view.group().isEmpty()) {
      addInputs(view);
      Step step = view.isContinuous() ? follow(view) : refresh(target(view));
      steps.add((pins, request) -> naming(view, step, pins, request));
      return;
    }
    List<View> members = new ArrayList<>(Groups.others(session, view));
    members.removeIf(View::isContinuous);
    Groups.obstacle(members)
        .ifPresent(
            obstacle -> {
              throw new ViewFailure(obstacle);
            });
    members.add(view);
    members.forEach(member -> seen.add(member.storage().uuid()));
    members.forEach(this::addInputs);
    GroupRefresh group =
        new GroupRefresh(
            inOrder(members).stream().map(this::target).toList(),
            view.properties(),
            Map.of(view.storage().uuid(), joining));
    steps.add(group::run);
  }

  private void addInputs(View view) {
    for (View upstream :
        view.isIndex() || !refreshesInputs ? List.<View>of() : View.among(basesOf(view))) {
      if (seen.contains(upstream.storage().uuid())) {
        continue;
      }
      if (upstream.properties().isSuspended()) {
        seen.add(upstream.storage().uuid());
        suspended.add(upstream);
      } else {
        add(upstream, Map.of());
      }
    }
  }

  /** Each after those that it reads, and otherwise in an order that stays the same. */
  private static List<View> inOrder(List<View> members) {
    List<View> left = new ArrayList<>(members);
    left.sort(Comparator.comparing(view -> view.storage().uuid()));
    List<View> ordered = new ArrayList<>();
    while (!left.isEmpty()) {
      View next =
          left.stream()
              .filter(
                  view ->
                      left.stream().noneMatch(one -> view.definition().reads(one.storage().uuid())))
              .findFirst()
              .orElse(left.get(0));
      left.remove(next);
      ordered.add(next);
    }
    return ordered;
  }

  /** A continuous view cannot be taken to a position, so the others are taken to its own. */
  private Step follow(View view) {
    return (pins, request) -> {
      // Its job moves the time by itself.
      if (!isScheduled || !view.isAt(view.positionOf(view.baseTables(session)))) {
        Flush.request(session, view).run();
      }
      pins.add(view.storage().address(), view.table());
      return Map.of();
    };
  }

  private Step refresh(RefreshedView target) {
    return (pins, request) -> {
      if (request.isFor(target)) {
        suspended.forEach(view -> requireAt(view, pins, target));
      }
      return Map.of(
          target.address().uuid(),
          RefreshQueue.run(
              target, request.statementFor(target), request.analysisFor(target), pins));
    };
  }

  private static void requireAt(View suspended, Pins pins, RefreshedView reader) {
    pins.differenceFrom(suspended.table(), reader)
        .ifPresent(
            table -> {
              throw new ViewFailure(
                  "it reaches "
                      + table
                      + " by two paths, and view "
                      + suspended
                      + " on one of them is suspended and behind. Resume it");
            });
  }

  private static Map<String, RefreshResult> naming(
      View view, Step step, Pins pins, Request request) {
    try {
      return step.run(pins, request);
    } catch (Pins.Overtaken e) {
      throw e;
    } catch (RuntimeException e) {
      throw view.storage().uuid().equals(request.view())
          ? e
          : StatementException.from("view " + view + ", which it reads, has failed: ", e);
    }
  }

  /**
   * Its failures do not name the view. Unless it {@code mayGoBack}, it throws {@link
   * Pins.Overtaken} where a view would have to.
   */
  RefreshResult run(Request request, boolean mayGoBack) {
    Pins pins = new Pins(mayGoBack || isSuccessorInAGroup);
    Map<String, RefreshResult> results = new HashMap<>();
    steps.forEach(step -> results.putAll(step.run(pins, request)));
    return requireNonNull(results.get(request.view()));
  }
}
