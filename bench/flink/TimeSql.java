import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.executiongraph.ArchivedExecutionGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs a script whose output is checked, and then rehearses and times another. It prints the seconds and the processor
 * seconds of each run. Arguments: the two scripts, the most runs, the seconds of a run that is not repeated, settings.
 */
final class TimeSql {
  private static final int REHEARSAL_SECONDS = 10;

  private TimeSql() {}

  public static void main(String[] arguments) throws Exception {
    Configuration settings = LocalCluster.settingsOf(arguments, 4);
    MiniCluster cluster = LocalCluster.start(settings);
    try {
      secondsOf(cluster, submit(arguments[0], settings));
      rehearse(cluster, submit(arguments[1], settings));
      for (int run = 0; run < Integer.parseInt(arguments[2]); run++) {
        JobID job = submit(arguments[1], settings);
        double before = processorSeconds();
        double seconds = secondsOf(cluster, job);
        System.out.println(seconds + " " + (processorSeconds() - before));
        if (seconds > Double.parseDouble(arguments[3])) {
          break;
        }
      }
    } finally {
      cluster.close();
    }
    System.exit(0);
  }

  private static JobID submit(String script, Configuration settings) throws Exception {
    TableEnvironment tables = TableEnvironment.create(settings);
    TableResult result = null;
    for (String statement : Files.readString(Path.of(script)).split(";\\s*\\n\\s*")) {
      result = tables.executeSql(statement);
    }
    return result.getJobClient().orElseThrow().getJobID();
  }

  private static void rehearse(MiniCluster cluster, JobID job) throws Exception {
    try {
      cluster.requestJobResult(job).get(REHEARSAL_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException stillRunning) {
      // It may end by itself meanwhile.
      cluster.cancelJob(job).exceptionally(ended -> null).get();
      cluster.requestJobResult(job).get();
    }
  }

  /** Waits for the job, and times it from its first running task. */
  private static double secondsOf(MiniCluster cluster, JobID job) throws Exception {
    cluster.requestJobResult(job).get().toJobExecutionResult(TimeSql.class.getClassLoader());
    ArchivedExecutionGraph graph = cluster.getArchivedExecutionGraph(job).get();
    long start = Long.MAX_VALUE;
    for (AccessExecutionVertex task : graph.getAllExecutionVertices()) {
      start = Math.min(start, task.getStateTimestamp(ExecutionState.RUNNING));
    }
    return (graph.getStatusTimestamp(JobStatus.FINISHED) - start) / 1e3;
  }

  private static double processorSeconds() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
  }
}
