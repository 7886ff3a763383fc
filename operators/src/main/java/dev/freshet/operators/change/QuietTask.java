package dev.freshet.operators.change;

import java.lang.reflect.Field;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.streaming.runtime.tasks.mailbox.MailboxProcessor;
import org.apache.flink.util.FlinkRuntimeException;

/**
 * Flink wakes two threads of each task every second to sample its mailbox's latency, and has no
 * option for that. With hundreds of idle tasks it is much of what the process does.
 *
 * <p>It leans on a protected field of {@link StreamTask}.
 */
@Internal
public final class QuietTask {
  private static final int SAMPLE_MILLIS = 30_000;

  private QuietTask() {}

  public static void sampleSeldom(StreamTask<?, ?> task) {
    try {
      Field mailbox = StreamTask.class.getDeclaredField("mailboxProcessor");
      mailbox.setAccessible(true);
      ((MailboxProcessor) mailbox.get(task))
          .getMailboxMetricsControl()
          .setLatencyMeasurementInterval(SAMPLE_MILLIS);
    } catch (ReflectiveOperationException e) {
      throw new FlinkRuntimeException(e);
    }
  }
}
