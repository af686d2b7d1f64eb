import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** Flink in this one JVM, which spares it the network. */
final class LocalCluster {
  private static final int SLOTS = 2;

  private LocalCluster() {}

  /** Reads the arguments from `first` on, each of which is key=value. */
  static Configuration settingsOf(String[] arguments, int first) {
    Configuration settings = new Configuration();
    for (int i = first; i < arguments.length; i++) {
      String[] setting = arguments[i].split("=", 2);
      settings.setString(setting[0], setting[1]);
    }
    return settings;
  }

  /** Starts it, and makes `settings` send jobs there. */
  static MiniCluster start(Configuration settings) throws Exception {
    MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
        .setConfiguration(settings).setNumTaskManagers(1).setNumSlotsPerTaskManager(SLOTS).build());
    cluster.start();
    settings.setString("execution.target", "remote");
    settings.setString("rest.port", Integer.toString(cluster.getRestAddress().get().getPort()));
    settings.setString("parallelism.default", Integer.toString(SLOTS));
    return cluster;
  }
}
