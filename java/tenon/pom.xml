<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tenon</groupId>
    <artifactId>tenon-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../pom.xml</relativePath>
  </parent>

  <artifactId>tenon</artifactId>
  <name>Tenon</name>
  <description>Runs ONNX models in the JVM, with native memory that is scoped, bounded and safe to misuse.</description>

  <properties>
    <tenon.native.dir>${project.basedir}/../../build/release/lib</tenon.native.dir>
    <tenon.native.platform>linux-${os.arch}</tenon.native.platform>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
      <version>1.14.5</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${tenon.native.dir}</directory>
        <includes>
          <include>libtenon_jni.so</include>
        </includes>
        <targetPath>dev/tenon/internal/${tenon.native.platform}</targetPath>
      </resource>
      <resource>
        <directory>${tenon.other.platforms}/${project.artifactId}</directory>
      </resource>
      <resource>
        <directory>${project.basedir}/../..</directory>
        <includes>
          <include>THIRD-PARTY-NOTICES.txt</include>
        </includes>
        <targetPath>META-INF</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-Xdoclint:all,-missing</arg>
              </compilerArgs>
            </configuration>
          </execution>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <useModulePath>false</useModulePath>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <TENON_CUDA_LIBRARY>${tenon.native.dir}/libtenon_test_device.so</TENON_CUDA_LIBRARY>
          </environmentVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <configuration>
          <rules>
            <requireFilesSize>
              <files>
                <file>${tenon.native.dir}/libtenon_jni.so</file>
              </files>
            </requireFilesSize>
          </rules>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- A build without tests need not download the reference engine. -->
    <profile>
      <id>reference</id>
      <activation>
        <property>
          <name>!maven.test.skip</name>
        </property>
      </activation>
      <dependencies>
        <dependency>
          <groupId>dev.tenon</groupId>
          <artifactId>tenon-testing</artifactId>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>com.microsoft.onnxruntime</groupId>
          <artifactId>onnxruntime</artifactId>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>io.micrometer</groupId>
          <artifactId>micrometer-core</artifactId>
          <version>1.16.9</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
