// Connects VS Code to the `cinbox` command, which does all the work: `cinbox lsp`, `cinbox dap` and `cinbox FILE`.
//
// The command may come from the workspace's virtual environment, so nothing is started until the workspace is trusted.

import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { findExecutable } from "./executable";

const LANGUAGES = ["cin", "chill", "cms", "ucpu"];
const DEBUGGED_LANGUAGES = ["cin", "chill"];

let client: LanguageClient | undefined;
let restarting = Promise.resolve();

export function activate(context: vscode.ExtensionContext): void {
  context.subscriptions.push(
    vscode.commands.registerCommand("cinbox.run", (uri?: vscode.Uri) => withSavedFile(uri, run)),
    vscode.commands.registerCommand("cinbox.debug", (uri?: vscode.Uri) => withSavedFile(uri, debug)),
    vscode.commands.registerCommand("cinbox.restartServer", restartServer),
    vscode.debug.registerDebugConfigurationProvider("cinbox", { resolveDebugConfiguration }),
    vscode.debug.registerDebugAdapterDescriptorFactory("cinbox", {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(executable(), ["dap"]),
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(restartServer),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("cinbox.path") && restartServer(),
    ),
  );
  void restartServer();
}

export function deactivate(): Promise<void> {
  return restarting.then(stopServer);
}

function executable(): string {
  const configured = vscode.workspace.getConfiguration("cinbox").get("path", "");
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  return findExecutable(configured, folders);
}

/** Restarts take turns, so that there is never a second server. */
function restartServer(): Promise<void> {
  restarting = restarting.then(stopServer).then(startServer);
  return restarting;
}

async function stopServer(): Promise<void> {
  const stopping = client;
  client = undefined;
  await stopping?.dispose().catch(() => {}); // One that has failed cannot be stopped, and has been reported.
}

async function startServer(): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    return;
  }
  const command = executable();
  const documentSelector = LANGUAGES.flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  client = new LanguageClient("cinbox", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    const advice = "Install it with pip install 'cinbox[editor]', or name it in the setting cinbox.path.";
    void vscode.window.showErrorMessage(`Cannot start ${command} lsp. ${advice}`);
  }
}

/** Saves the file and those that it may import, since cinbox reads them from the disk, and then starts it. */
async function withSavedFile(
  chosen: vscode.Uri | undefined,
  start: (file: vscode.Uri) => Thenable<unknown>,
): Promise<void> {
  const uri = chosen ?? vscode.window.activeTextEditor?.document.uri;
  const file = uri?.scheme === "untitled" ? await vscode.workspace.save(uri) : uri;
  if (file && vscode.workspace.isTrusted && (await vscode.workspace.saveAll())) {
    await start(file);
  }
}

/** A task runs in a terminal, where the program can be given input, and no shell reads the file's name. */
function run(file: vscode.Uri): Thenable<unknown> {
  const folder = vscode.workspace.getWorkspaceFolder(file);
  const execution = new vscode.ProcessExecution(executable(), [file.fsPath], {
    cwd: folder?.uri.fsPath ?? dirname(file.fsPath),
  });
  const task = new vscode.Task(
    { type: "cinbox" },
    folder ?? vscode.TaskScope.Workspace,
    basename(file.fsPath),
    "cinbox",
    execution,
    [],
  );
  task.presentationOptions = { focus: true, clear: true };
  return vscode.tasks.executeTask(task);
}

function debug(file: vscode.Uri): Thenable<unknown> {
  return vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(file), launchOf(file));
}

function launchOf(file: vscode.Uri): vscode.DebugConfiguration {
  const cwd = vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? dirname(file.fsPath);
  return { type: "cinbox", request: "launch", name: basename(file.fsPath), program: file.fsPath, cwd };
}

/** Without a launch.json, F5 gives a configuration with no type. It then stands for the file that is being edited. */
function resolveDebugConfiguration(
  folder: vscode.WorkspaceFolder | undefined,
  given: vscode.DebugConfiguration,
): vscode.DebugConfiguration | undefined {
  if (given.type) {
    return { cwd: folder?.uri.fsPath, ...given };
  }
  const document = vscode.window.activeTextEditor?.document;
  if (!document || document.isUntitled || !DEBUGGED_LANGUAGES.includes(document.languageId)) {
    void vscode.window.showErrorMessage("Open a saved CIN or Chill file to debug it.");
    return undefined;
  }
  return { ...given, ...launchOf(document.uri) };
}
